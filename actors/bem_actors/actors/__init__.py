"""The Ray actors. Each is thin: the method lives in `bem`, and a lane's logic in `bem_actors.lane`."""
