project(
  'samme',
  'c',
  'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release'],
)

py = import('python').find_installation(pure: false)
fs = import('fs')
cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)

# No flag changes a result. The first keeps rounding the same on every processor. The
# others let GCC vectorise the loops over lanes, which it would unroll instead, or
# turn into copies through memory that stall AVX2.
add_project_arguments(
  cc.get_supported_arguments(
    '-ffp-contract=off',
    '-fno-trapping-math',
    '-fno-tree-loop-distribute-patterns',
    '--param=max-completely-peel-times=2',
  ),
  language: 'c',
)

checked = get_option('bounds_checks') ? 'True' : 'False'
add_project_arguments(
  '-Xboundscheck=' + checked,
  '-Xinitializedcheck=' + checked,
  '-Xwraparound=False',
  '-Xcdivision=True',
  '-I' + meson.project_source_root() / 'src',
  language: 'cython',
)

extensions = [
  '_algorithm/formulas',
  '_algorithm/table',
  '_learners/run',
  '_model/moments',
  '_selection/softmax',
  '_trees/data/codes',
  '_trees/data/edges',
  '_trees/forest',
  '_trees/growing/dense',
  '_trees/growing/flags',
  '_trees/growing/grower',
  '_trees/growing/histogram',
  '_trees/growing/monotone',
  '_trees/growing/random_cuts',
  '_trees/growing/refill',
  '_trees/growing/shortlist',
  '_trees/growing/sorted_scan',
  '_trees/growing/sparse',
  '_trees/growing/splitter',
  '_trees/growing/subtraction',
  '_trees/growing/worker',
  '_trees/predicting/routing',
  '_trees/predicting/voting',
  '_trees/team',
]
cython_sources = ['_trees/common.pxd', '_trees/growing/constraints.pxd']
foreach path : extensions
  py.extension_module(
    fs.name(path),
    'src/samme' / path + '.pyx',
    dependencies: libm,
    subdir: 'samme' / fs.parent(path),
    install: true,
  )
  cython_sources += [path + '.pyx', path + '.pxd']
endforeach

caches = run_command(
  py,
  '-c',
  'import glob; print(*glob.glob("**/__pycache__", root_dir="src/samme", recursive=True))',
  check: true,
)
install_subdir(
  'src/samme',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: cython_sources,
  exclude_directories: caches.stdout().split(),
)
