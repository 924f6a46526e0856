"""The record of what the regional method hides. It only watches, and changes no verdict."""
