/* All that runtime/ takes from the C library, outside hosted/. Declared by hand, so that the code compiles for any
 * Linux triple without that system's headers. Never include this beside the real ones. */
#ifndef TG_RUNTIME_LIBC_H
#define TG_RUNTIME_LIBC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

int posix_memalign(void **out_memory, size_t alignment, size_t size_bytes);
void free(void *memory);
enum { MADV_HUGEPAGE = 14 };
int madvise(void *memory, size_t size_bytes, int advice);

void *memcpy(void *to, const void *from, size_t size_bytes);
void *memset(void *memory, int byte, size_t size_bytes);
int memcmp(const void *a, const void *b, size_t size_bytes);
void *memchr(const void *memory, int byte, size_t size_bytes);
int strcmp(const char *a, const char *b);
int strncmp(const char *a, const char *b, size_t length);
size_t strspn(const char *text, const char *accepted);
size_t strcspn(const char *text, const char *rejected);
size_t strlen(const char *text);
char *strchr(const char *text, int character);
char *strrchr(const char *text, int character);
char *strerror(int code);
long long strtoll(const char *text, char **out_end, int base);
float strtof(const char *text, char **out_end);
double strtod(const char *text, char **out_end);
int snprintf(char *buffer, size_t capacity, const char *format, ...);
int vsnprintf(char *buffer, size_t capacity, const char *format, va_list arguments);

/* Only the print routine uses these. */
typedef struct libc_file libc_file;
extern libc_file *stdout, *stderr;
/* Under its own name, clang insists on <stdio.h>. */
size_t libc_fwrite(const void *items, size_t item_bytes, size_t count, libc_file *file) __asm__("fwrite");
int fflush(libc_file *file);

int *__errno_location(void); /* NOLINT(*-reserved-identifier, cert-dcl*): errno, in glibc and in musl */

enum { O_RDONLY = 0, O_NONBLOCK = 04000, O_CLOEXEC = 02000000, F_OK = 0, SEEK_END = 2 };
int access(const char *path, int mode);
int open(const char *path, int flags, ...);
ptrdiff_t read(int file, void *buffer, size_t capacity);
long lseek(int file, long offset, int origin);
int close(int file);

enum { PROT_READ = 1, MAP_PRIVATE = 2 };
void *mmap(void *address, size_t size_bytes, int protection, int flags, int file, long offset);
int munmap(void *address, size_t size_bytes);

typedef struct libc_timespec {
    long seconds, nanoseconds;
} libc_timespec;
enum { CLOCK_MONOTONIC = 1 };
int clock_gettime(int clock, libc_timespec *out_time);

/* Only cuda/ and MPI use these. */
char *getenv(const char *name);
enum { RTLD_NOW = 2, RTLD_GLOBAL = 0x100, RTLD_NODELETE = 0x1000 };
void *dlopen(const char *name, int flags);
void *dlsym(void *library, const char *name);
int dlclose(void *library);
char *dlerror(void);

int getpid(void);
int sched_getaffinity(int process, size_t size_bytes, uint64_t *out_mask);
int sched_yield(void);

/* Only Tengra's own libraries use these. */
int nanosleep(const libc_timespec *duration, libc_timespec *out_left);
int pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* Opaque, and larger than in any C library. */
typedef uintptr_t libc_thread;
typedef struct libc_mutex {
    uint64_t storage[16];
} libc_mutex;
typedef struct libc_condition {
    uint64_t storage[16];
} libc_condition;

int pthread_create(libc_thread *out_thread, const void *attributes, void *(*body)(void *), void *argument);
int pthread_join(libc_thread thread, void **out_result);
int pthread_mutex_init(libc_mutex *mutex, const void *attributes);
int pthread_mutex_destroy(libc_mutex *mutex);
int pthread_mutex_lock(libc_mutex *mutex);
int pthread_mutex_trylock(libc_mutex *mutex);
int pthread_mutex_unlock(libc_mutex *mutex);
int pthread_cond_init(libc_condition *condition, const void *attributes);
int pthread_cond_destroy(libc_condition *condition);
int pthread_cond_wait(libc_condition *condition, libc_mutex *mutex);
int pthread_cond_signal(libc_condition *condition);

#endif
