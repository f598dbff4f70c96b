"""The schemas of everything above the reservoir. Each module loads when it is first needed."""
