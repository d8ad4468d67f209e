"""What the scripted model server says, and one module per wire format that it says it in."""
