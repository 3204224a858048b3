"""JPEG XL, by libjxl."""
