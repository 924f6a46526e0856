"""The live page: a plain client of the topics, with a web server in front."""
