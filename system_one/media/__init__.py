"""Pictures, sound and video: from what a caller gives to what the backbone's processor makes of it."""
