project(
  'samme',
  'c',
  'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)

# No flag changes a result. The first keeps rounding the same on every processor. The
# others let GCC vectorise the loops over eight lanes, which it would unroll instead, or
# turn into copies through memory that stall AVX2.
add_project_arguments(
  cc.get_supported_arguments(
    '-ffp-contract=off',
    '-fno-trapping-math',
    '-fno-tree-loop-distribute-patterns',
    '--param=max-completely-peel-times=4',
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

foreach name : [
  'codes',
  'dense',
  'grower',
  'histogram',
  'leave_one_out',
  'predictor',
  'sorted_scan',
  'sparse',
  'splitter',
  'table',
]
  py.extension_module(
    name,
    'src/samme/_trees' / name + '.pyx',
    dependencies: libm,
    subdir: 'samme/_trees',
    install: true,
  )
endforeach

install_subdir('src/samme', install_dir: py.get_install_dir())
