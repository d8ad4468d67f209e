"""Find and mask secrets and personal data, in linear time, before anything is written."""
