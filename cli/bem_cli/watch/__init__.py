"""The live page: a plain consumer of the topics, with a web server in front."""
