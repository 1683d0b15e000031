file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(crosskern_backend_reference OBJECT ${sources})
target_include_directories(crosskern_backend_reference PRIVATE .. ../api ../api/include)
# Fused operations would change results from one processor to the next. Its budgets assume that it
# is optimized.
target_compile_options(crosskern_backend_reference PRIVATE -ffp-contract=off $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_link_libraries(crosskern_backend_reference PRIVATE crosskern_headers crosskern_glslang fmt::fmt)
target_link_libraries(crosskern_core PRIVATE crosskern_backend_reference)
target_include_directories(crosskern_core PUBLIC ..)
