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

# Neither flag changes a result: the first keeps rounding the same on every
# processor, and the second lets loops with a condition be vectorised.
add_project_arguments(
  cc.get_supported_arguments('-ffp-contract=off', '-fno-trapping-math'),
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
