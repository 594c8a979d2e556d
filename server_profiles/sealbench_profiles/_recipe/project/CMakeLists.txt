# llama.cpp, set to compile in little time. Its source stays as it is.
cmake_minimum_required(VERSION 3.24)
project(sealbench-server C CXX)

set(BUILD_SHARED_LIBS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
foreach(option LLAMA_BUILD_COMMON LLAMA_BUILD_TOOLS LLAMA_BUILD_SERVER)
    set(${option} ON CACHE BOOL "")
endforeach()
foreach(option LLAMA_USE_PREBUILT_UI LLAMA_OPENSSL LLAMA_ALL_WARNINGS GGML_CCACHE)
    set(${option} OFF CACHE BOOL "")
endforeach()
# The source comes without its git history, which would name these.
set(LLAMA_BUILD_NUMBER 1)
set(LLAMA_BUILD_COMMIT 0c1e570)
add_compile_options("-ffile-prefix-map=${LLAMA_SOURCE}/=")

add_subdirectory("${LLAMA_SOURCE}" llama.cpp)

add_executable(llama-replay replay.cpp)
target_link_libraries(llama-replay PRIVATE llama-server-impl)
target_include_directories(llama-replay PRIVATE "${LLAMA_SOURCE}/tools/mtmd")
target_compile_features(llama-replay PRIVATE cxx_std_17)
target_compile_options(llama-replay PRIVATE -O2)

foreach(program llama-server llama-batched-bench llama-replay)
    target_sources(${program} PRIVATE load_plugins.cpp)
endforeach()

function(set_files target files)
    get_target_property(folder ${target} SOURCE_DIR)
    list(TRANSFORM files PREPEND "${folder}/" REGEX "^[^/]")
    set_source_files_properties(${files} TARGET_DIRECTORY ${target} PROPERTIES ${ARGN})
endfunction()

# Compiles a target's files in batches, which read their headers once, at an optimization level.
function(compile target level batch)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${batch})
    get_target_property(sources ${target} SOURCES)
    set_files(${target} "${sources}" SKIP_UNITY_BUILD_INCLUSION OFF)
    target_compile_options(${target} PRIVATE
        ${level} -fno-semantic-interposition -fvisibility-inlines-hidden)
endfunction()

# Compiles these files of a target each by itself, at another level.
function(compile_apart target level)
    set_files(${target} "${ARGN}" SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS ${level})
endfunction()

# The arithmetic is in ggml, which stays at -O3. So does what works through the whole vocabulary
# or cache for each token. The rest does little for a token, and compiles far faster at -O1 or -Og.
compile_apart(ggml-base -O1 ggml-backend-meta.cpp ggml-opt.cpp gguf.cpp)

compile(llama -O1 96)
compile_apart(llama -O3 llama-grammar.cpp llama-kv-cache.cpp llama-sampler.cpp)
compile_apart(llama -O1 llama-kv-cache-dsv4.cpp models/glm5-next.cpp)  # they repeat others' names

compile(llama-common -Og 44)  # a larger batch would use jinja's templates before they are defined
compile_apart(llama-common -O3 sampling.cpp)
compile_apart(llama-common -Og json.cpp)  # it sets a macro of its JSON library

compile(mtmd -Og 0)
compile_apart(mtmd -Og mtmd-helper.cpp mtmd-helper-gen.cpp)  # they refuse its private headers

foreach(target cpp-httplib server-context llama-server-impl llama-quantize-impl
        llama-batched-bench-impl)
    compile(${target} -Og 0)
endforeach()
