// A loaded module: a shared library that was compiled against prelude.h.
#pragma once

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <list>

#include "base.h"

namespace prong_emulator {

struct SharedArray {
  std::string symbol;
  Word start, bytes;
};

struct Function {
  std::string name;
  Signature signature;
  Running* running;
  std::vector<SharedArray> shared;  // all that it may use
};

class Module {
 public:
  explicit Module(const char* image) {
    if (memcmp(image, ELFMAG, SELFMAG) != 0) refuse(INVALID_IMAGE, "the image is not a shared library");
    auto& header = *(const Elf64_Ehdr*)image;
    open(image, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
    find_shared_arrays(image, (const Elf64_Shdr*)(image + header.e_shoff), header.e_shnum);
  }
  Module(const Module&) = delete;
  ~Module() { dlclose(library); }

  Function& function(const std::string& name) {
    auto signature = (const Signature*)dlsym(library, ("prong_kernel_" + name).c_str());
    if (!signature) refuse(NOT_FOUND, "the module has no kernel named %s", name.c_str());
    if (signature->parameter_count * sizeof(Word) > MOST_PARAMETER_BYTES)
      refuse(INVALID_IMAGE, "%s has more than %llu bytes of parameters", name.c_str(), MOST_PARAMETER_BYTES);
    Function function{name, *signature, (Running*)dlsym(library, "prong_running"), {}};
    // Calls are not followed, so an array outside any kernel counts only if it is too large by itself.
    Word own = 0, largest = 0;
    for (auto& array : shared) {
      std::string kernel = kernel_of(array.symbol);
      if (kernel == name) own += array.bytes;
      if (kernel.empty()) largest = std::max(largest, array.bytes);
      if (kernel == name || kernel.empty()) function.shared.push_back(array);
    }
    if (std::max(own, largest) > MOST_SHARED_BYTES)
      refuse(INVALID_IMAGE, "%s has %llu bytes of static shared memory, and the limit is %llu", name.c_str(),
             std::max(own, largest), MOST_SHARED_BYTES);
    return functions.emplace_back(function);
  }

  std::list<Function> functions;

 private:
  static constexpr Word MOST_SHARED_BYTES = 48 << 10, MOST_PARAMETER_BYTES = 32764;

  void* library;
  std::vector<SharedArray> shared;

  void open(const char* image, size_t bytes) {
    static int serial = 0;  // dlopen would take a name that it has seen for the same library
    const char* folder = getenv("TMPDIR");
    std::string path = std::string(folder ? folder : "/tmp") + "/prong-" + std::to_string(serial++) + "-XXXXXX";
    int file = mkstemp(path.data());
    if (file < 0) refuse(INVALID_IMAGE, "the emulator cannot create %s", path.c_str());
    bool is_written = write(file, image, bytes) == ssize_t(bytes);
    close(file);
    library = is_written ? dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
    unlink(path.c_str());
    if (!library) refuse(INVALID_IMAGE, "%s", is_written ? dlerror() : "the temporary folder is full");
  }

  void find_shared_arrays(const char* image, const Elf64_Shdr* sections, unsigned count) {
    link_map* loaded;
    dlinfo(library, RTLD_DI_LINKMAP, &loaded);
    for (auto table = sections; table < sections + count; ++table) {
      if (table->sh_type != SHT_SYMTAB) continue;
      const char* names = image + sections[table->sh_link].sh_offset;
      auto symbols = (const Elf64_Sym*)(image + table->sh_offset);
      for (auto symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbols; ++symbol)
        if (symbol->st_size && symbol->st_shndx < count && sections[symbol->st_shndx].sh_type == SHT_NOBITS)
          shared.push_back({names + symbol->st_name, loaded->l_addr + symbol->st_value, symbol->st_size});
    }
  }

  // The static variable `tile` of the C function `blur` is mangled as _ZZ4blurE4tile.
  static std::string kernel_of(const std::string& symbol) {
    if (symbol.compare(0, 3, "_ZZ") != 0) return "";
    char* name;
    size_t length = strtoul(symbol.c_str() + 3, &name, 10);
    return length && name[length] == 'E' ? std::string(name, length) : "";
  }
};

}  // namespace prong_emulator
