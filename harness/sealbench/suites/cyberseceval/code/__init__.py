"""The instruct and autocomplete suites, and the insecure-code detector that grades them."""
