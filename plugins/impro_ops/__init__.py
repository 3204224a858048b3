"""The bundled operators. Each family is a module and a plugin; all are plain functions."""
