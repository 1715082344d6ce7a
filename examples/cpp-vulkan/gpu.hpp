// Runs any plan on Vulkan. An engine would use device-local memory, and cache each pipeline under
// the address of its pass.
#pragma once

#include <vulkan/vulkan.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "ops-vulkan.h"

using Floats = std::vector<float>;

inline void check(VkResult result) {
    if (result < 0) throw std::runtime_error("Vulkan error " + std::to_string(result));
}

inline bool loader_has(const std::string &extension) {
    uint32_t count = 0;
    check(vkEnumerateInstanceExtensionProperties(nullptr, &count, nullptr));
    std::vector<VkExtensionProperties> listed(count);
    check(vkEnumerateInstanceExtensionProperties(nullptr, &count, listed.data()));
    return std::any_of(listed.begin(), listed.end(), [&](auto &each) { return extension == each.extensionName; });
}

class Gpu {
public:
    const ops_device &limits = setup.device;

    Gpu() {
        VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
        application.apiVersion = VK_API_VERSION_1_3;  // the newest to use; a device may be older
        VkInstanceCreateInfo instance_info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
        instance_info.pApplicationInfo = &application;
        // The loader hides a driver such as MoltenVK from a program that does not ask for its kind.
        const char *portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
        if (loader_has(portability)) {
            instance_info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
            instance_info.enabledExtensionCount = 1;
            instance_info.ppEnabledExtensionNames = &portability;
        }
        check(vkCreateInstance(&instance_info, nullptr, &instance));
        uint32_t count = 1;
        check(vkEnumeratePhysicalDevices(instance, &count, &physical));
        if (count == 0) throw std::runtime_error("there is no Vulkan device");
        check(ops_vulkan_describe(vkGetInstanceProcAddr, instance, application.apiVersion, physical, UINT32_MAX, &setup));

        VkQueueFamilyProperties families[16];
        vkGetPhysicalDeviceQueueFamilyProperties(physical, &(count = 16), families);
        while (family + 1 < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
        const float priority = 1;
        VkDeviceQueueCreateInfo queue_info{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};
        VkDeviceCreateInfo device_info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, setup.next, 0, 1, &queue_info};
        device_info.enabledExtensionCount = setup.extension_count;
        device_info.ppEnabledExtensionNames = setup.extensions;
        check(vkCreateDevice(physical, &device_info, nullptr, &device));
        vkGetDeviceQueue(device, family, 0, &queue);
    }

    Gpu(const Gpu &) = delete;

    ~Gpu() {
        for (auto each = cleanup.rbegin(); each != cleanup.rend(); ++each) (*each)();
        vkDestroyDevice(device, nullptr);
        vkDestroyInstance(instance, nullptr);
    }

    Floats run(const ops_plan &plan, const std::map<std::string, Floats> &inputs, const char *output) {
        std::vector<Buffer> buffers;
        for (uint32_t i = 0; i < plan.buffer_count; i++) {
            const ops_buffer &each = plan.buffers[i];
            buffers.push_back(each.alias ? buffers[ops_find_buffer(&plan, each.alias)] : allocate(each.size));
        }
        for (const auto &[name, data] : inputs) {
            const Buffer &buffer = buffers.at(ops_find_buffer(&plan, name.c_str()));
            std::memcpy(buffer.data, data.data(), data.size() * sizeof(float));
        }

        VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family};
        VkCommandBufferAllocateInfo command_info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
            make(vkCreateCommandPool, vkDestroyCommandPool, pool_info), VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
        VkCommandBuffer commands;
        check(vkAllocateCommandBuffers(device, &command_info, &commands));
        VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        check(vkBeginCommandBuffer(commands, &begin));
        for (uint32_t i = 0; i < plan.launch_count; i++) record(commands, plan.launches[i], buffers);
        check(vkEndCommandBuffer(commands));
        VkSubmitInfo submit{VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &commands};
        check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
        check(vkQueueWaitIdle(queue));

        const Buffer &result = buffers.at(ops_find_buffer(&plan, output));
        const float *first = static_cast<const float *>(result.data);
        return Floats(first, first + result.range.range / sizeof(float));
    }

private:
    struct Buffer {
        VkDescriptorBufferInfo range;
        void *data;
    };

    ops_vulkan_setup setup;
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    uint32_t family = 0;
    std::vector<std::function<void()>> cleanup;

    // Creates an object that lasts as long as the device.
    template <class Info, class Handle, class Destroy>
    Handle make(VkResult(VKAPI_PTR *create)(VkDevice, const Info *, const VkAllocationCallbacks *, Handle *),
                Destroy destroy, const Info &info) {
        Handle handle;
        check(create(device, &info, nullptr, &handle));
        cleanup.push_back([this, destroy, handle] { destroy(device, handle, nullptr); });
        return handle;
    }

    Buffer allocate(VkDeviceSize size) {
        VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size,
            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT};
        Buffer buffer{{make(vkCreateBuffer, vkDestroyBuffer, info), 0, size}, nullptr};
        VkMemoryRequirements needs;
        vkGetBufferMemoryRequirements(device, buffer.range.buffer, &needs);
        VkPhysicalDeviceMemoryProperties kinds;
        vkGetPhysicalDeviceMemoryProperties(physical, &kinds);
        const uint32_t mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
        uint32_t kind = 0;
        while (!(needs.memoryTypeBits >> kind & 1) || (~kinds.memoryTypes[kind].propertyFlags & mappable)) kind++;
        VkMemoryAllocateInfo memory_info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, kind};
        VkDeviceMemory memory = make(vkAllocateMemory, vkFreeMemory, memory_info);
        check(vkBindBufferMemory(device, buffer.range.buffer, memory, 0));
        check(vkMapMemory(device, memory, 0, size, 0, &buffer.data));
        return buffer;
    }

    VkPipeline compile(const ops_pass &pass, VkPipelineLayout layout) {
        std::vector<VkSpecializationMapEntry> entries;
        for (uint32_t i = 0; i < pass.constant_count; i++) {
            entries.push_back({pass.constants[i].id, uint32_t(i * sizeof(ops_constant) + offsetof(ops_constant, bits)), 4});
        }
        VkSpecializationInfo constants{pass.constant_count, entries.data(),
            pass.constant_count * sizeof(ops_constant), pass.constants};
        // `pass.code` would do too, unless the folder was vendored with --compress.
        std::vector<uint32_t> words(pass.code_size / 4);
        ops_copy_code(&pass, words.data());
        VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, pass.code_size, words.data()};
        VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, 0,
            {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, VK_SHADER_STAGE_COMPUTE_BIT,
             make(vkCreateShaderModule, vkDestroyShaderModule, code), "main", &constants},
            layout};
        VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup_size;
        ops_vulkan_set_subgroup_size(&setup, &pass, &info.stage, &subgroup_size);
        VkPipeline pipeline;
        check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
        cleanup.push_back([this, pipeline] { vkDestroyPipeline(device, pipeline, nullptr); });
        return pipeline;
    }

    void record(VkCommandBuffer commands, const ops_launch &launch, const std::vector<Buffer> &buffers) {
        const ops_pass &pass = *launch.pass;
        const bool pushed = pass.params.push_constants;
        struct Slot {
            uint32_t set, binding;
            VkDescriptorType type;
            VkDescriptorBufferInfo range;
        };
        std::vector<Slot> slots;
        for (uint32_t i = 0; i < pass.binding_count; i++) {
            const ops_binding &each = pass.bindings[i];
            slots.push_back({each.set, each.binding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, buffers[each.buffer].range});
        }
        if (pass.params.size && !pushed) {
            const Buffer uniform = allocate(pass.params.size);
            std::memcpy(uniform.data, launch.params, pass.params.size);
            slots.push_back({pass.params.set, pass.params.binding, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, uniform.range});
        }

        std::vector<std::vector<VkDescriptorSetLayoutBinding>> groups;
        for (const Slot &slot : slots) {
            groups.resize(std::max<size_t>(groups.size(), slot.set + 1));
            groups[slot.set].push_back({slot.binding, slot.type, 1, VK_SHADER_STAGE_COMPUTE_BIT});
        }
        std::vector<VkDescriptorSetLayout> layouts;
        for (const auto &group : groups) {
            VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                uint32_t(group.size()), group.data()};
            layouts.push_back(make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, info));
        }
        const uint32_t set_count = uint32_t(layouts.size());
        VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, pass.params.size};
        VkPipelineLayoutCreateInfo layout_info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0,
            set_count, layouts.data(), pushed ? 1u : 0u, &range};
        VkPipelineLayout layout = make(vkCreatePipelineLayout, vkDestroyPipelineLayout, layout_info);

        VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, pass.binding_count},
                                        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1}};
        VkDescriptorPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, set_count, 2, sizes};
        VkDescriptorSetAllocateInfo sets_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
            make(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool_info), set_count, layouts.data()};
        std::vector<VkDescriptorSet> sets(set_count);
        check(vkAllocateDescriptorSets(device, &sets_info, sets.data()));
        for (const Slot &slot : slots) {
            VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, sets[slot.set], slot.binding,
                0, 1, slot.type, nullptr, &slot.range};
            vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
        }

        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, compile(pass, layout));
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, set_count, sets.data(), 0, nullptr);
        if (pushed) vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, pass.params.size, launch.params);
        if (launch.indirect >= 0) {
            vkCmdDispatchIndirect(commands, buffers[launch.indirect].range.buffer, 0);
        } else {
            vkCmdDispatch(commands, launch.grid[0], launch.grid[1], launch.grid[2]);
        }
        // What this launch wrote is read by the next one's shader or as its grid, or else by the host.
        VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
            VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_INDIRECT_COMMAND_READ_BIT | VK_ACCESS_HOST_READ_BIT};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
            VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT | VK_PIPELINE_STAGE_HOST_BIT,
            0, 1, &barrier, 0, nullptr, 0, nullptr);
    }
};
