"""The reviewer's decisions: their kinds, their log, and the collection with them applied."""
