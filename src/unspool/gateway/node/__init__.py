"""The gateway's side of the preload. Node only reports and asks; all else is done here."""
