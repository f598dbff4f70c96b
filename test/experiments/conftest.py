from test.fake_backends import boston, manila  # noqa: F401
