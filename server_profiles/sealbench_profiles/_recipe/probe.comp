// A small shader that proves the shader compiler.
#version 450
#extension GL_EXT_shader_16bit_storage : require

layout(binding = 0) buffer Values { float16_t values[]; };

void main() {
    values[0] = float16_t(inversesqrt(float(values[0])));
}
