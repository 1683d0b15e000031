# glad's own interpreter has its modules; another Python that comes first on PATH may not.
find_program(CROSSKERN_GLAD glad HINTS /usr/bin REQUIRED)
find_path(CROSSKERN_EGL_HEADERS EGL/eglext.h REQUIRED)
set(glad "${CMAKE_CURRENT_BINARY_DIR}/glad")
add_custom_command(
  OUTPUT "${glad}/src/gl.c" "${glad}/include/glad/gl.h"
  COMMAND "${CROSSKERN_GLAD}" --quiet --reproducible --api gl:core=4.5 --out-path "${glad}"
          --extensions GL_ARB_bindless_texture,GL_EXT_memory_object,GL_EXT_memory_object_fd,GL_EXT_semaphore,GL_EXT_semaphore_fd,GL_KHR_shader_subgroup,GL_NV_shader_thread_group
          c --mx
  COMMENT "Generating the OpenGL loader" VERBATIM)
add_library(crosskern_glad STATIC "${glad}/src/gl.c")
target_include_directories(crosskern_glad SYSTEM PUBLIC "${glad}/include")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(crosskern_backend_gl OBJECT ${sources})
target_include_directories(crosskern_backend_gl PRIVATE . ../api ../api/include)
target_compile_definitions(crosskern_backend_gl PRIVATE EGL_NO_X11)
target_link_libraries(crosskern_backend_gl PRIVATE crosskern_glad crosskern_headers crosskern_glslang
                      spirv-cross-glsl fmt::fmt ${CMAKE_DL_LIBS})
target_link_libraries(crosskern_core PRIVATE crosskern_backend_gl)
target_link_libraries(crosskern PRIVATE crosskern_backend_gl)  # The core never calls host.cpp.
