file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
file(GLOB glsl CONFIGURE_DEPENDS */*.comp */*.glsl)
add_library(crosskern_kernels SHARED ${sources})
add_library(crosskern::kernels ALIAS crosskern_kernels)
set_target_properties(crosskern_kernels PROPERTIES
                      VERSION ${PROJECT_VERSION} SOVERSION ${CROSSKERN_SOVERSION} EXPORT_NAME kernels)
crosskern_embed_files(crosskern_kernels NAME crosskern::kernels::detail::embedded_shaders
                      BASE "${CMAKE_CURRENT_SOURCE_DIR}" FILES ${glsl})
target_include_directories(crosskern_kernels
                           PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>" PRIVATE .)
target_link_libraries(crosskern_kernels PUBLIC crosskern
                      PRIVATE "$<BUILD_INTERFACE:crosskern_support>")
