"""The frozen dataclasses that hold a run's results. Their fields are the keys of results.json and model.json."""
