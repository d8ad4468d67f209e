"""Send one recorded model request again: changed by hand, or with pieces left out to learn why."""
