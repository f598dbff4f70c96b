---
encoding: utf8
default_branch: main
unreleased_version_title: Unreleased
