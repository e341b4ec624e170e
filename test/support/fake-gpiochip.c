// Preloaded into libgpiod's real tools, this answers for /dev/gpiochip0 and 4 as <linux/gpio.h> says a kernel does, in both
// versions of that interface. In the folder $GPIO_FOLDER, for line N:
//   N.level   "0" or "1": what an input reads
//   N.edges   a FIFO, from which the tool reads the kernel's events
//   N.log     a line for each request, and for each level driven. It is locked while the line is held.
//   N.late    if it is there, a request is refused, after a while
// $GPIO_LABEL_0 and $GPIO_LABEL_4 are the chips' labels. Only the chip $GPIO_WIRED, 0 or 4, has those lines.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/gpio.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define STARTS(path, start) (strncmp(path, start, sizeof start - 1) == 0)
#define IS_CHIP(path) STARTS(path, "/dev/gpiochip")
#define IS_DEVICE_NUMBER(path) STARTS(path, "/sys/bus/gpio/devices/gpiochip")
#define LINES 28

static int line, log_fd;
static char chip_of[1024];

static const char *disguised(const char *path) { return IS_CHIP(path) ? "/dev/null" : path; }

static const char *setting(const char *name, const char *otherwise) { return getenv(name) ? getenv(name) : otherwise; }

int scandir(const char *path, struct dirent ***out, int (*filter)(const struct dirent *),
            int (*compare)(const struct dirent **, const struct dirent **)) {
  if (!STARTS(path, "/dev")) return REAL(scandir)(path, out, filter, compare);
  *out = calloc(2, sizeof **out);
  for (int i = 0; i < 2; i++) sprintf(((*out)[i] = calloc(1, sizeof ***out))->d_name, "gpiochip%d", 4 * i);
  return 2;
}

int stat(const char *path, struct stat *out) { return REAL(stat)(disguised(path), out); }
int lstat(const char *path, struct stat *out) { return REAL(lstat)(disguised(path), out); }
int access(const char *path, int mode) { return IS_DEVICE_NUMBER(path) ? 0 : REAL(access)(path, mode); }

char *realpath(const char *path, char *out) {
  return strcmp(path, "/sys/dev/char/1:3/subsystem") ? REAL(realpath)(path, out) : strdup("/sys/bus/gpio");
}

int open(const char *path, int flags, ...) {
  int fd = IS_DEVICE_NUMBER(path) ? memfd_create("dev", 0) : REAL(open)(disguised(path), flags, 0644);
  if (IS_CHIP(path)) chip_of[fd] = path[strlen(path) - 1];
  return IS_DEVICE_NUMBER(path) && pwrite(fd, "1:3\n", 4, 0) != 4 ? -1 : fd;
}

static int open_own(const char *ending, int flags) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%d.%s", getenv("GPIO_FOLDER"), line, ending);
  return open(path, flags);
}

static int level(void) {
  char digit = '0';
  return read(open_own("level", O_RDONLY), &digit, 1) == 1 && digit == '1';
}

static int drive(int is_high) { return dprintf(log_fd, "%s\n", is_high ? "high" : "low") < 0; }

static int request(int offset, int is_output, int is_high, int pulls_up, int has_edges, __s32 *fd) {
  line = offset;
  if (open_own("late", O_RDONLY) >= 0) return usleep(100000), errno = EIO, -1;
  log_fd = open_own("log", O_WRONLY | O_CREAT | O_APPEND);
  if (flock(log_fd, LOCK_EX | LOCK_NB)) return errno = EBUSY, -1;
  if (is_output) drive(is_high);
  else dprintf(log_fd, "%s%s\n", has_edges ? "watch" : "read", pulls_up ? " pull-up" : "");
  *fd = has_edges ? open_own("edges", O_RDWR) : memfd_create("gpio-linehandle", 0);
  return 0;
}

int ioctl(int fd, unsigned long command, ...) {
  va_list rest;
  va_start(rest, command);
  void *data = va_arg(rest, void *);
  struct gpiochip_info *chip = data;
  struct gpiohandle_request *handle = data;
  struct gpioevent_request *event = data;
  struct gpio_v2_line_request *v2 = data;
  switch ((unsigned)command) {
  case GPIO_GET_CHIPINFO_IOCTL:
    *chip = (struct gpiochip_info){.lines = chip_of[fd] == *setting("GPIO_WIRED", "0") ? LINES : 1};
    sprintf(chip->name, "gpiochip%c", chip_of[fd]);
    strcpy(chip->label, chip_of[fd] == '0' ? setting("GPIO_LABEL_0", "fake") : setting("GPIO_LABEL_4", "other"));
    return 0;
  case GPIO_GET_LINEINFO_IOCTL:
  case GPIO_V2_GET_LINEINFO_IOCTL:
    return 0;
  case GPIO_GET_LINEHANDLE_IOCTL:
    return request(handle->lineoffsets[0], handle->flags & GPIOHANDLE_REQUEST_OUTPUT, handle->default_values[0],
                   handle->flags & GPIOHANDLE_REQUEST_BIAS_PULL_UP, 0, &handle->fd);
  case GPIO_GET_LINEEVENT_IOCTL:
    return request(event->lineoffset, 0, 0, event->handleflags & GPIOHANDLE_REQUEST_BIAS_PULL_UP, 1, &event->fd);
  case GPIOHANDLE_GET_LINE_VALUES_IOCTL:
    ((struct gpiohandle_data *)data)->values[0] = level();
    return 0;
  case GPIO_V2_GET_LINE_IOCTL:
    return request(v2->offsets[0], v2->config.flags & GPIO_V2_LINE_FLAG_OUTPUT, v2->config.attrs[0].attr.values & 1,
                   v2->config.flags & GPIO_V2_LINE_FLAG_BIAS_PULL_UP, v2->config.flags & GPIO_V2_LINE_FLAG_EDGE_RISING,
                   &v2->fd);
  case GPIO_V2_LINE_GET_VALUES_IOCTL:
    ((struct gpio_v2_line_values *)data)->bits = level();
    return 0;
  case GPIO_V2_LINE_SET_VALUES_IOCTL:
    return drive(((struct gpio_v2_line_values *)data)->bits & 1);
  default:
    return REAL(ioctl)(fd, command, data);
  }
}
