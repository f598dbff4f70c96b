from test.fake_backends import boston, torino, toronto  # noqa: F401
