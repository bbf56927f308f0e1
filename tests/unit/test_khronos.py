"""The generated tables agree with each other, and with facts that are known apart from them."""

from shadergen.khronos import spirv, vulkan
from shadergen.registry.guarantees import guaranteed_features, signs_of_extension
from shadergen.registry.hardware import ALL_LIMITS, LIMITS


def test_every_enable_names_something_that_a_profile_can_list():
    enables = set().union(*spirv.CAPABILITIES.values(), *spirv.EXTENSIONS.values())
    assert {e.name for e in enables if e.kind in ("feature", "property")} <= vulkan.FEATURE_NAMES


def test_a_generated_package_knows_the_signs_of_an_extension():
    assert signs_of_extension("VK_KHR_shader_float16_int8") == (2, ["shaderFloat16", "shaderInt8"])
    assert signs_of_extension("VK_no_such_thing") == (None, [])


def test_structures_have_their_values_and_members_in_order():
    struct = vulkan.FEATURE_STRUCTS["VkPhysicalDeviceShaderFloat16Int8Features"]
    assert (struct.type, struct.since, struct.until) == (1000082000, 2, 2)
    assert struct.words == ("shaderFloat16", "shaderInt8")
    assert vulkan.FEATURE_STRUCTS["VkPhysicalDeviceVulkan12Features"].type == 51
    types = [each.type for each in vulkan.FEATURE_STRUCTS.values()]
    assert len(set(types)) == len(types)


def test_dependencies_keep_their_alternatives():
    assert vulkan.EXTENSIONS["VK_KHR_8bit_storage"].depends == (
        ("VK_KHR_get_physical_device_properties2", "VK_KHR_storage_buffer_storage_class"),
        ("VK_VERSION_1_1",),
    )


def test_each_limit_is_a_real_member():
    members = {name for each in vulkan.PROPERTY_STRUCTS.values() for name in each.words}
    assert set(ALL_LIMITS) - set(LIMITS) <= members


def test_a_conditional_guarantee_needs_its_condition():
    assert "shaderInt64" not in guaranteed_features(2, [])
    assert "shaderInt64" in guaranteed_features(2, ["shaderBufferInt64Atomics"])
    assert guaranteed_features(2, ["VK_KHR_shader_float16_int8"]) == guaranteed_features(2, [])
