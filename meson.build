project(
  'taintd',
  'c',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
libproc2 = dependency('libproc2', required: get_option('libproc2'))
pure_libraries = [dependency('json-c', version: '>= 0.14'), dependency('libpcre2-8'), cc.find_library('m')]
libraries = pure_libraries + [
  dependency('libcurl', version: '>= 7.76'),
  dependency('libudev'),
  dependency('libsystemd'),
  dependency('yaml-0.1'),
  dependency('zlib'),
  dependency('threads'),
  cc.find_library('resolv', required: false),  # part of libc from glibc 2.34
  libproc2,
]

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DTAINTD_VERSION="@0@"'.format(meson.project_version()),
  '-DHAVE_LIBPROC2=@0@'.format(libproc2.found().to_int()),
  cc.get_supported_arguments(
    '-fno-plt',  # each sample runs with cold caches, and a library call through the PLT misses them twice
    '-Wshadow',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wstrict-prototypes',
    '-Wvla',
    '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
    '-Wno-format-truncation',
  ),
  language: 'c',
)

headers = include_directories('include', 'agent', '.')
pure_sources = []
sources = []
subdir('probes')
subdir('agent')

pure = static_library('pure', pure_sources, include_directories: headers, dependencies: pure_libraries)

# The pure folders are linked on their own, so the build fails if one of them calls into another folder,
# libcurl or libudev. --wrap does the same for libc's I/O and clocks, as nothing defines the wrappers.
if get_option('b_sanitize') == 'none' and get_option('b_lundef')
  no_io = []
  foreach name : [
    'open', 'open64', 'openat', 'openat64', 'fopen', 'fopen64', 'opendir', 'scandir', 'scandir64', 'glob',
    'glob64', 'access', 'stat', 'stat64', 'statvfs', 'statvfs64', 'readlink', 'realpath', 'read', 'write',
    'close', 'ioctl', 'socket', 'poll', 'printf', 'puts', 'fprintf', 'getenv', 'fork', 'posix_spawn',
    'posix_spawnp', 'system', 'popen', 'pthread_create', 'time', 'gettimeofday', 'clock_gettime', 'sleep',
    'usleep', 'nanosleep', 'rand', 'random', 'getrandom', 'syscall',
  ]
    no_io += '-Wl,--wrap=' + name
  endforeach
  shared_library('pure-check', link_whole: pure, link_args: no_io, dependencies: pure_libraries)
endif

core = declare_dependency(
  link_with: [static_library('taintd', sources, include_directories: headers, dependencies: libraries), pure],
  include_directories: headers,
  dependencies: libraries,
)

taintd = executable('taintd', 'agent/cli/main.c', dependencies: core, install: true)

subdir('tests/bench')
subdir('packaging')
subdir('tests/unit')
subdir('tests/fuzz')
