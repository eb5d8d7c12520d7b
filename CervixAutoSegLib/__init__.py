"""Draft cervical cancer radiotherapy contours. Not a medical device."""

__version__ = "0.3.0"
