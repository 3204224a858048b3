"""Video, by FFmpeg through PyAV."""

# The texts that a container has a name of its own for.
TEXT_NAMES = {
    "Title": "title",
    "Author": "artist",
    "Copyright": "copyright",
    "Description": "description",
    "Comment": "comment",
    "Creation Time": "creation_time",
}
