name: shaders

on: [push, pull_request]

permissions:
  contents: read

env:
  # Where shadergen comes from: git+https://HOST/PATH/shadergen.git@COMMIT
  SHADERGEN_URL: ""
  # Both lie outside the checkout, where a pull request cannot supply them.
  SHADERGEN_TOOLCHAIN_DIR: /home/runner/shadergen/toolchain
  SHADERGEN_CACHE_DIR: /home/runner/shadergen/cache

jobs:
  shaders:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/cache@v6
        with:
          path: ${{ env.SHADERGEN_TOOLCHAIN_DIR }}
          key: shadergen-${{ runner.os }}-${{ runner.arch }}-validators-${{ env.SHADERGEN_URL }}
      - name: Install shadergen
        run: pip install "shadergen[toolchain] @ ${SHADERGEN_URL:?set it at the top of this file}"
      - run: shadergen toolchain install --no-driver --require-naga-cli
      - run: shadergen check . --format github
