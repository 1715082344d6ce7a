"""What the back ends share: the interface of a device, and its memory."""
