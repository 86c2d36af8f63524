# The tests need no GPU: tools/test installs PoCL, which runs OpenCL on the CPU.
name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  pocl:
    runs-on: ubuntu-latest
    container: debian:12 # whose PoCL is the one that the tests are known to pass on
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: tools/test
