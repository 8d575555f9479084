# Compiler flags for every source file.

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes)

# Results must not depend on the compiler's choice of instructions. These come after the user's
# flags and so overrule them. The last two change no value; they let loops with selects vectorise.
add_compile_options(-fno-fast-math -ffp-contract=off -fno-trapping-math -fno-math-errno)

if(SHARDFIT_WERROR)
  add_compile_options(-Werror)
endif()

if(SHARDFIT_SANITIZE)
  add_compile_options(-g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # Assertions bring the check of collective order, which needs each call to keep its caller.
  add_compile_options(-UNDEBUG -fno-optimize-sibling-calls)
  add_link_options(-fsanitize=address,undefined)
endif()

if(SHARDFIT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
