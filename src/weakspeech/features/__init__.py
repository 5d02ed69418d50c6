"""What is measured of one clip, with no label in sight: slow, parallel and cached."""
