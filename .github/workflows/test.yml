# The tests need no GPU: tools/test installs PoCL, which runs OpenCL on the CPU.
name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  pocl:
    runs-on: ubuntu-latest
    container: debian:12 # which has Oclgrind, as Debian 13 does not
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: tools/test
