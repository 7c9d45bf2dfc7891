"""The Qt widgets. They arrange and show; they do no arithmetic."""
