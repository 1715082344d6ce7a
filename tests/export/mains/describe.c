/* Usage: describe MINOR WANTED [odd]
   Creates a device as my-vulkan.h says, on an instance of Vulkan 1.MINOR, and prints what it offers.
   With `odd`, the driver seems to have a low limit along x, and to be a portability driver. */
#include <stdio.h>

#include "my-vulkan.h"

static void VKAPI_CALL narrow_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *found) {
    vkGetPhysicalDeviceProperties2(physical, found);
    found->properties.limits.maxComputeWorkGroupSize[0] = 192;
}

static VkResult VKAPI_CALL subset_only(
    VkPhysicalDevice physical, const char *layer, uint32_t *count, VkExtensionProperties *listed) {
    (void)physical, (void)layer;
    *count = 1;
    if (listed) strcpy(listed->extensionName, "VK_KHR_portability_subset");
    return VK_SUCCESS;
}

static PFN_vkVoidFunction VKAPI_CALL load_odd(VkInstance instance, const char *name) {
    if (!strcmp(name, "vkGetPhysicalDeviceProperties2")) return (PFN_vkVoidFunction)narrow_properties;
    if (!strcmp(name, "vkEnumerateDeviceExtensionProperties")) return (PFN_vkVoidFunction)subset_only;
    return vkGetInstanceProcAddr(instance, name);
}

int main(int count, char **words) {
    const bool odd = count > 3;
    const uint32_t version = VK_MAKE_API_VERSION(0, 1, (uint32_t)atoi(words[1]), 0);
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = version};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    my_vulkan_setup setup;
    uint32_t one = 1;
    if (vkCreateInstance(&info, NULL, &instance) || vkEnumeratePhysicalDevices(instance, &one, &physical) < 0) return 1;
    const uint32_t wanted = strcmp(words[2], "all") ? my_feature_named(words[2]) : UINT32_MAX;
    if (my_vulkan_describe(odd ? load_odd : vkGetInstanceProcAddr, instance, version, physical, wanted, &setup)) return 2;
    if (!odd) {
        const float priority = 1;
        const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, 0, 1, &priority};
        const VkDeviceCreateInfo request = {
            VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, setup.next, 0, 1, &queue, 0, NULL, setup.extension_count, setup.extensions, NULL};
        if (vkCreateDevice(physical, &request, NULL, &device)) return 3;
        vkDestroyDevice(device, NULL);
    }
    printf("%u %u", setup.device.features, setup.device.invocations);
    for (uint32_t i = 0; i < setup.extension_count; i++) printf(" %s", setup.extensions[i]);
    vkDestroyInstance(instance, NULL);
}
