#!/usr/bin/env bash
# Create or update .venv and build the workspace. Each step is skipped while its inputs are unchanged.
set -eo pipefail
cd "$(dirname "$0")/.."

OFFICIAL_ROS=/opt/ros/jazzy

fail() {
  echo "make setup: $*" >&2
  exit 1
}

fingerprint() { { pwd; cat "$@"; } | cksum; }
is_current() { [[ -f $1 && $(<"$1") == "$2" ]]; }

check_tools() {
  command -v "${CXX:-c++}" >/dev/null ||
    fail "no C++ compiler found. Install one, for example: sudo apt install build-essential"
  command -v cmake >/dev/null ||
    fail "CMake not found. Install it, for example: sudo apt install cmake"
}

find_python() {
  local candidates=(python3 python3.12 python3.11 python3.13) candidate
  [[ -d $OFFICIAL_ROS ]] && candidates=(/usr/bin/python3) # the one that its packages were built for
  [[ -n $PYTHON ]] && candidates=("$PYTHON")
  for candidate in "${candidates[@]}"; do
    if "$candidate" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  fail "Python 3.11, 3.12 or 3.13 is needed (tried ${candidates[*]})." \
    "Install one, for example: sudo apt install python3.12-venv python3.12-dev; or name it: make setup PYTHON=PATH"
}

create_environment() {
  local python options=()
  python=$(find_python)
  "$python" -c 'import ensurepip' 2>/dev/null ||
    fail "$python cannot create a virtual environment. Install its venv module: sudo apt install python3-venv"
  "$python" -c 'import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
    fail "the C headers of $python are missing. Install them: sudo apt install python3-dev"
  [[ -d $OFFICIAL_ROS ]] && options=(--system-site-packages)
  "$python" -m venv "${options[@]}" .venv
}

install_packages() {
  local lists=(-r requirements/workspace.txt)
  [[ -d $OFFICIAL_ROS ]] || lists+=(-r requirements/ros-wheels.txt)
  echo "Installing Python packages into .venv; the first time takes a few minutes."
  .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile "${lists[@]}" -e src/oath_sim
  # pip would do this on one core. Some packages ship files for other Python versions, which do not compile.
  .venv/bin/python -m compileall -qq -j 0 .venv/lib || true
  if [[ ! -d $OFFICIAL_ROS ]]; then
    # The wheels name include folders of the machine that built them, and CMake refuses folders that do not exist.
    find .venv/share -name '*.cmake' -exec sed -i -E 's#/opt/python/[^;"]*;?##g' {} +
  fi
}

build_workspace() {
  echo "Building the workspace; the first time takes about a minute."
  source env.sh
  rm -rf build/oath_ros install/oath_ros # colcon would keep links to files that are gone
  unset MAKEFLAGS # with the flags of `make --jobs`, colcon would compile on one core
  python -m colcon --log-level error build --base-paths src --symlink-install \
    --cmake-args "-DPython3_EXECUTABLE=$PWD/.venv/bin/python"
}

packages=$(fingerprint requirements/*.txt src/oath_sim/pyproject.toml)
workspace=$(fingerprint colcon.meta src/*/package.xml src/*/setup.py src/oath_sim/pyproject.toml \
  src/oath_msgs/CMakeLists.txt src/oath_msgs/{msg,srv,action}/* <(echo launch/* config/*))

if ! is_current .venv/.installed "$packages"; then
  check_tools
  [[ -x .venv/bin/pip ]] || create_environment
  install_packages
  echo "$packages" >.venv/.installed
fi
if ! is_current install/.built "$workspace"; then
  check_tools
  (build_workspace)
  echo "$workspace" >install/.built
fi
# Where Python may not write its bytecode, every command would otherwise compile the source anew.
.venv/bin/python -m compileall -qq src || true
