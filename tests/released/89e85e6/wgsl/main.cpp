// The generated C++ of a WGSL project.
#include <cstdio>

#include "web.h"
#include "web_constants.h"

static_assert(sizeof(web::constants::scale_half::Sizes) == 8);

int main() {
  const web::ShaderInfo* half = web::lookup("scale", {"half"});
  if (std::string_view(half->language) != "wgsl") return 1;
  if (std::string_view(half->source()).find("enable f16;") == std::string_view::npos) return 1;
  std::puts("ok");
}
