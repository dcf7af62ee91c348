/* Makes a folder behave like a network disk: each stat, open and listing in it waits 0.5 ms.

       cc -O2 -shared -fPIC -o slow_disk.so slow_disk.c -ldl
       SLOW_ROOT=/data/runs LD_PRELOAD=$PWD/slow_disk.so runlens sync /data/runs

   Child processes inherit both variables. Reading an open file and fstat on it are free, since a
   network client learns a file's attributes when it opens it. For Linux with glibc 2.33 or later. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { DELAY_NS = 500000 };

static char root[PATH_MAX];
static size_t root_length;

/* Asks the kernel where a path leads, whatever links, dots and descriptors are on the way.
   System calls avoid the wrappers below, and closing an O_PATH descriptor drops no file lock. */
static bool locate(int folder, const char *path, char found[PATH_MAX]) {
    long descriptor = syscall(SYS_openat, folder, path, O_PATH | O_CLOEXEC);
    if (descriptor < 0) return false;
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%ld", descriptor);
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, found, PATH_MAX - 1);
    syscall(SYS_close, descriptor);
    if (length < 0) return false;
    found[length] = '\0';
    return true;
}

__attribute__((constructor)) static void find_root(void) {
    const char *named = getenv("SLOW_ROOT");
    if (!named || !locate(AT_FDCWD, named, root)) {
        fputs("slow_disk: SLOW_ROOT must name a folder\n", stderr);
        _exit(2);
    }
    root_length = strlen(root);
}

static bool starts_with_root(const char *path) {
    return !strncmp(path, root, root_length) && (!path[root_length] || path[root_length] == '/');
}

static bool is_slow(int folder, const char *path) {
    if (starts_with_root(path)) return true;
    char rest[PATH_MAX], found[PATH_MAX];
    snprintf(rest, sizeof rest, "%s", path);
    /* A missing file is looked for on the disk of its nearest folder that exists. */
    while (!locate(folder, rest, found)) {
        char *slash = strrchr(rest, '/');
        if (!slash) return locate(folder, ".", found) && starts_with_root(found);
        if (slash == rest) return false;
        *slash = '\0';
    }
    return starts_with_root(found);
}

static void delay(int folder, const char *path) {
    int error = errno;
    if (root_length && path && *path && is_slow(folder, path)) {
        struct timespec left = {.tv_nsec = DELAY_NS};
        while (nanosleep(&left, &left) && errno == EINTR) {}
    }
    errno = error;
}

#define DELAY_THEN_CALL(name, folder, path, arguments) \
    static __typeof__(name) *real;                     \
    if (!real) real = dlsym(RTLD_NEXT, #name);         \
    delay(folder, path);                               \
    return real arguments;

/* A function of `path`, or of `folder` and `path`, whose other parameters are passed on. */
#define BY_PATH(result, name, parameters, arguments) \
    result name parameters { DELAY_THEN_CALL(name, AT_FDCWD, path, arguments) }
#define BY_FOLDER(result, name, parameters, arguments) \
    result name parameters { DELAY_THEN_CALL(name, folder, path, arguments) }

/* The opens have a mode only when they may create a file. */
#define OPEN(name, folder, parameters, arguments)                                         \
    int name parameters {                                                                 \
        va_list more;                                                                     \
        va_start(more, flags);                                                            \
        bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;             \
        mode_t mode = creates ? va_arg(more, mode_t) : 0;                                 \
        va_end(more);                                                                     \
        DELAY_THEN_CALL(name, folder, path, arguments)                                    \
    }

/* glibc has most of these twice: as they are, and with 64 in the name. */
#define BOTH_SIZES(bits)                                                                          \
    BY_PATH(int, stat##bits, (const char *path, struct stat##bits *out), (path, out))             \
    BY_PATH(int, lstat##bits, (const char *path, struct stat##bits *out), (path, out))            \
    BY_FOLDER(int, fstatat##bits,                                                                 \
              (int folder, const char *path, struct stat##bits *out, int flags),                  \
              (folder, path, out, flags))                                                         \
    OPEN(open##bits, AT_FDCWD, (const char *path, int flags, ...), (path, flags, mode))           \
    OPEN(openat##bits, folder, (int folder, const char *path, int flags, ...),                    \
         (folder, path, flags, mode))                                                             \
    BY_PATH(int, __open##bits##_2, (const char *path, int flags), (path, flags))                  \
    BY_FOLDER(int, __openat##bits##_2, (int folder, const char *path, int flags),                 \
              (folder, path, flags))                                                              \
    BY_PATH(FILE *, fopen##bits, (const char *path, const char *mode), (path, mode))

BOTH_SIZES()
BOTH_SIZES(64)
BY_FOLDER(int, statx, (int folder, const char *path, int flags, unsigned mask, struct statx *out),
          (folder, path, flags, mask, out))
BY_PATH(int, access, (const char *path, int mode), (path, mode))
BY_FOLDER(int, faccessat, (int folder, const char *path, int mode, int flags),
          (folder, path, mode, flags))
BY_PATH(ssize_t, readlink, (const char *path, char *out, size_t size), (path, out, size))
BY_FOLDER(ssize_t, readlinkat, (int folder, const char *path, char *out, size_t size),
          (folder, path, out, size))
BY_PATH(char *, realpath, (const char *path, char *out), (path, out))
BY_PATH(int, chdir, (const char *path), (path))
BY_PATH(DIR *, opendir, (const char *path), (path))

DIR *fdopendir(int folder) { DELAY_THEN_CALL(fdopendir, folder, ".", (folder)) }
