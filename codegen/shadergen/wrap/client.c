/* A stand-in for a shader compiler. Its twin is client.py, which describes the messages.
 *
 * stand_ins.py puts FOLDER, SEED, REAL and SERVER before this text.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
enum { SILENCE_SECONDS = 5, START_SECONDS = 20 };

extern char **environ;

typedef struct {
  char *data;
  size_t size;
} Bytes;

static char directory[4096];
static struct sockaddr_un address;

static void append(Bytes *to, const void *data, size_t size) {
  if (!(to->data = realloc(to->data, to->size + size))) abort();
  memcpy(to->data + to->size, data, size);
  to->size += size;
}

static void append_field(Bytes *to, const char *text) { append(to, text, strlen(text) + 1); }

static int starts(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static size_t size_at(const char *at) {
  const unsigned char *b = (const unsigned char *)at;
  return (size_t)b[0] << 24 | b[1] << 16 | b[2] << 8 | b[3];
}

static int write_all(int to, const char *data, size_t size) {
  for (ssize_t done; size; data += done, size -= done)
    if ((done = write(to, data, size)) <= 0) return 0;
  return 1;
}

static int read_all(int from, char *data, size_t size) {
  for (ssize_t done; size; data += done, size -= done)
    if ((done = read(from, data, size)) <= 0) return 0;
  return 1;
}

static int write_file(const char *path, const char *data, size_t size) {
  const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (file < 0) return 0;
  const int written = write_all(file, data, size);
  return !close(file) && written;
}

/* Callers that would set a server up differently, or that see other files, get another. */
static unsigned long long server_name(void) {
  struct stat mounts;
  unsigned long long name = SEED + (stat("/proc/self/ns/mnt", &mounts) ? 0 : mounts.st_ino);
  for (char **each = environ; *each; ++each) {
    if (starts(*each, "SHADERGEN_WRAP_LOG=")) continue;
    if (starts(*each, "SHADERGEN_") || starts(*each, "LD_") || starts(*each, "DYLD_")) {
      unsigned long long hash = 14695981039346656037ull;
      for (const char *at = *each; *at; ++at) hash = (hash ^ (unsigned char)*at) * 1099511628211ull;
      name += hash;
    }
  }
  return name;
}

static int find_address(const char *base) {
  struct stat status;
  char *path = address.sun_path;
  if (!base || *base != '/' || strlen(base) + 48 > sizeof address.sun_path) return 0;
  const int end = sprintf(path, "%s/shadergen-%u", base, (unsigned)geteuid());
  mkdir(path, 0700);
  if (lstat(path, &status) || !S_ISDIR(status.st_mode)) return 0;
  if (status.st_uid != geteuid() || status.st_mode & 077) return 0;
  sprintf(path + end, "/%016llx", server_name());
  address.sun_family = AF_UNIX;
  return 1;
}

static int try_to_connect(void) {
  const struct timeval silence = {SILENCE_SECONDS, 0};
  const int server = socket(AF_UNIX, SOCK_STREAM, 0);
  setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &silence, sizeof silence);
  setsockopt(server, SOL_SOCKET, SO_SNDTIMEO, &silence, sizeof silence);
  if (!connect(server, (struct sockaddr *)&address, sizeof address)) return server;
  close(server);
  return -1;
}

static pid_t start_server(void) {
  const pid_t child = fork();
  if (child) return child;
  const char *command[COUNT(SERVER) + 1] = {0};
  memcpy(command, SERVER, sizeof SERVER);
  command[COUNT(SERVER) - 1] = address.sun_path;
  setsid();
  const int nothing = open("/dev/null", O_RDWR);
  for (int stream = 0; stream < 3; ++stream) dup2(nothing, stream);
  for (int other = 3; other < 1024; ++other) close(other); /* the server closes any above */
  execv(command[0], (char **)command);
  _exit(1);
}

/* Of the calls that find no server, one starts it while the others wait at the lock. */
static int connect_or_start(void) {
  int server = try_to_connect();
  if (server >= 0) return server;
  char path[sizeof address.sun_path + 8];
  sprintf(path, "%s.lock", address.sun_path);
  const int lock = open(path, O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  for (int tick = 0; lock >= 0 && tick < START_SECONDS * 100; ++tick) {
    const int is_ours = !child && !flock(lock, LOCK_EX | LOCK_NB);
    if ((server = try_to_connect()) >= 0) break;
    if (is_ours) child = start_server();
    if (child < 0 || (child && waitpid(child, NULL, WNOHANG))) break;
    usleep(10000);
  }
  close(lock);
  return server;
}

static void append_call(Bytes *to, char **words) {
  append_field(to, directory);
  append_field(to, REAL[COUNT(REAL) - 2]);
  while (*++words) append_field(to, *words);
}

static Bytes ask(int server, char **words) {
  Bytes request = {0}, answer = {0};
  struct stat here = {0};
  char head[32];
  stat(".", &here);
  sprintf(head, "%llu", (unsigned long long)here.st_ino);
  append(&request, "size", 4);
  append_field(&request, "call 1");
  append_field(&request, head);
  append_call(&request, words);
  for (int at = 0; at < 4; ++at) request.data[at] = (char)((request.size - 4) >> (24 - 8 * at));

  void (*const before)(int) = signal(SIGPIPE, SIG_IGN);
  errno = 0;
  int is_alive = write_all(server, request.data, request.size);
  while (is_alive && !answer.size)
    if ((is_alive = read_all(server, head, 4))) answer.size = size_at(head);
  if (!is_alive || !(answer.data = malloc(answer.size)) || !read_all(server, answer.data, answer.size))
    answer.size = 0;
  if (!answer.size && errno == EAGAIN) unlink(address.sun_path); /* it hangs: the next call starts another */
  signal(SIGPIPE, before);
  close(server);
  return answer;
}

static Bytes next_part(Bytes *rest) {
  const Bytes part = {rest->data + 4, size_at(rest->data)};
  rest->data += 4 + part.size;
  rest->size -= 4 + part.size;
  return part;
}

/* The outcome, or NULL if a file cannot be written: the real compiler then says why. */
static const char *deliver(Bytes answer) {
  const Bytes outcome = next_part(&answer), out = next_part(&answer), errors = next_part(&answer);
  while (answer.size) {
    const Bytes path = next_part(&answer), content = next_part(&answer);
    if (!write_file(path.data, content.data, content.size)) return NULL;
  }
  return write_all(1, out.data, out.size) && write_all(2, errors.data, errors.size) ? outcome.data : NULL;
}

static void note(const char *outcome, char **words) {
  const char *log = getenv("SHADERGEN_WRAP_LOG");
  if (!log) return;
  Bytes entry = {0};
  struct timeval now;
  char path[4096];
  gettimeofday(&now, NULL);
  snprintf(path, sizeof path, "%s/%010lld%06ld-%ld", log, (long long)now.tv_sec, (long)now.tv_usec, (long)getpid());
  append_field(&entry, outcome);
  append_call(&entry, words);
  write_file(path, entry.data, entry.size);
}

/* A real compiler that is a wrapper must not come back here. */
static void leave_path(void) {
  Bytes others = {0};
  for (char *rest = getenv("PATH") ? strdup(getenv("PATH")) : NULL, *each; (each = strsep(&rest, ":"));) {
    if (!strcmp(each, FOLDER)) continue;
    if (others.size) others.data[others.size - 1] = ':';
    append_field(&others, each);
  }
  if (others.size) setenv("PATH", others.data, 1);
}

static int pass_on(int count, char **words) {
  const char **command = calloc(COUNT(REAL) + count, sizeof *command);
  memcpy(command, REAL, sizeof REAL);
  memcpy(command + COUNT(REAL) - 1, words + 1, count * sizeof *words);
  if (COUNT(REAL) == 2 && !strchr(words[0], '/')) command[0] = words[0]; /* glslang prints it */
  leave_path();
  execv(REAL[0], (char **)command);
  fprintf(stderr, "shadergen: cannot run %s: %s\n", REAL[0], strerror(errno));
  return 127;
}

int main(int count, char **words) {
  if (count == 2 && !strcmp(words[1], "--shadergen-stand-in")) return 0;
  const char *outcome = NULL;
  const int may_ask = getcwd(directory, sizeof directory) && SERVER[0];
  if (may_ask && (find_address(getenv("XDG_RUNTIME_DIR")) || find_address("/tmp"))) {
    const int server = connect_or_start();
    const Bytes answer = server < 0 ? (Bytes){0} : ask(server, words);
    if (answer.size) outcome = deliver(answer);
  }
  note(outcome ? outcome : "passed on", words);
  return outcome && !starts(outcome, "passed on") ? 0 : pass_on(count, words);
}
