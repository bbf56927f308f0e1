// A program for Wine that runs the Linux program of its own name, from the folder LINUX_PROGRAMS.
// Wine can start a Linux program, but gives no handle to wait for and none of its own pipes.
#include <windows.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace fs = std::filesystem;

template <class Function>
Function* from_wine(const char* library, const char* name) {
  return reinterpret_cast<Function*>(reinterpret_cast<void*>(GetProcAddress(GetModuleHandleA(library), name)));
}

std::string linux_path(const fs::path& path) {
  return from_wine<char*(const wchar_t*)>("kernel32", "wine_get_unix_file_name")(path.c_str());
}

fs::path new_file() {
  wchar_t name[MAX_PATH];
  GetTempFileNameW(fs::temp_directory_path().c_str(), L"out", 0, name);
  return name;
}

// In text mode, so that lines end as those of a Windows program do.
void pass_on(const fs::path& path, std::FILE* stream) {
  std::ifstream file(path, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  std::fwrite(text.data(), 1, text.size(), stream);
  file.close();
  fs::remove(path);
}

int wmain(int count, wchar_t** arguments) {
  const fs::path out = new_file(), errors = new_file();
  std::vector<std::string> words = {
      "/bin/sh", "-c",
      // setpriv ends the Linux program when this one is killed.
      R"(cd "$0" && exec >"$1" 2>"$2" && shift 2 && exec setpriv --pdeathsig KILL "$@")",
      linux_path(fs::current_path()), linux_path(out), linux_path(errors),
      LINUX_PROGRAMS "/" + fs::path(arguments[0]).stem().u8string()};
  for (int i = 1; i < count; ++i) {
    const fs::path word = arguments[i];
    words.push_back(word.is_absolute() ? linux_path(word) : word.generic_u8string());
  }
  std::vector<char*> command;
  for (std::string& word : words) command.push_back(word.data());
  command.push_back(nullptr);

  const int status = from_wine<int(char**, int)>("ntdll", "__wine_unix_spawnvp")(command.data(), true);
  pass_on(out, stdout);
  pass_on(errors, stderr);
  const bool ended_by_signal = status == 255;
  return ended_by_signal ? STATUS_ACCESS_VIOLATION : status;
}
