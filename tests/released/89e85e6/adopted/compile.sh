set -e
mkdir -p spv
for type in float int; do
  for radius in 1 2; do
    glslc -DT=$type -DRADIUS=$radius shaders/blur.comp -o spv/blur_${type}_$radius.spv
  done
done
glslc -O --target-env=vulkan1.2 -DT=uint -DRADIUS=9 shaders/blur.comp -o spv/blur_far.spv
