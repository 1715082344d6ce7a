"""Runs one workgroup of a bare shader, with no spec, so that a test may bind any types.

Buffers are arrays of words at bindings 0, 1, ... of set 0. Each function returns them all.
"""

import contextlib
import functools
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from shadergen.toolchain.driver import expose
from shadergen.toolchain.locate import find
from shadergen.translate import GlslOptions, wgsl_to_glsl


def translate(wgsl, **options):
    return wgsl_to_glsl(wgsl, GlslOptions(**options)).text


def compile_glsl(texts):
    """Each text's SPIR-V, once spirv-val has passed it. A warning counts as a failure."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.comp") for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        _run("glslc", ["-c", "-Werror", "--target-env=vulkan1.1", *paths], folder, texts)
        for path, text in zip(paths, texts, strict=True):
            _run("spirv-val", ["--target-env", "vulkan1.1", f"{path}.spv"], folder, [text])
        return [Path(f"{path}.spv").read_bytes() for path in paths]


def _run(tool, arguments, folder, texts):
    command = [*_command(tool), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        blamed = re.search(r"(\d+)\.comp:", done.stderr)
        raise AssertionError(f"{texts[int(blamed[1]) if blamed else 0]}\n{done.stderr}")


@functools.cache
def _command(tool):
    return find(tool).command


@functools.cache
def _wgpu_device():
    expose()
    import wgpu

    adapters = wgpu.gpu.enumerate_adapters_sync()
    adapter = next(each for each in adapters if each.info["backend_type"] == "Vulkan")
    return adapter.request_device_sync(required_features=["shader-f16", "subgroup"])


def run_wgsl(text, buffers, kinds, constants=None):
    """`kinds` has each binding's type, as WebGPU names it."""
    device = _wgpu_device()
    made = [
        device.create_buffer_with_data(data=b, usage="STORAGE|UNIFORM|COPY_SRC") for b in buffers
    ]
    slots = [
        {"binding": i, "visibility": "COMPUTE", "buffer": {"type": k}} for i, k in enumerate(kinds)
    ]
    layout = device.create_bind_group_layout(entries=slots)
    module = device.create_shader_module(code=text.replace("enable subgroups;", ""))
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        compute={"module": module, "constants": constants or {}},
    )
    entries = [{"binding": i, "resource": {"buffer": each}} for i, each in enumerate(made)]
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
    compute.dispatch_workgroups(1)
    compute.end()
    device.queue.submit([encoder.finish()])
    return [np.frombuffer(device.queue.read_buffer(each), np.uint32) for each in made]


@functools.cache
def _vulkan_device():
    """The CPU driver, with all that it offers turned on."""
    expose()
    import vulkan as vk

    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
    physical = next(
        each
        for each in vk.vkEnumeratePhysicalDevices(instance)
        if vk.vkGetPhysicalDeviceProperties(each).deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_CPU
    )
    chain = [vk.VkPhysicalDeviceVulkan13Features(shaderIntegerDotProduct=1)]
    halves = {"shaderFloat16": 1, "shaderSubgroupExtendedTypes": 1}
    chain.append(vk.VkPhysicalDeviceVulkan12Features(pNext=chain[-1], **halves))
    stored = {"storageBuffer16BitAccess": 1, "uniformAndStorageBuffer16BitAccess": 1}
    chain.append(vk.VkPhysicalDeviceVulkan11Features(pNext=chain[-1], **stored))
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, queueCount=1, pQueuePriorities=[1.0])
    info = vk.VkDeviceCreateInfo(pNext=chain[-1], pQueueCreateInfos=[queue])
    return vk, vk.vkCreateDevice(physical, info, None)


def run_spirv(code, buffers, kinds, constants=None):
    """`constants` has the word of each specialization constant, by id."""
    vk, device = _vulkan_device()
    stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
    uniform, storage = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
    types = [uniform if kind == "uniform" else storage for kind in kinds]
    with contextlib.ExitStack() as cleanup:

        def create(kind, **fields):
            info = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
            made = getattr(vk, f"vkCreate{kind}")(device, info, None)
            cleanup.callback(getattr(vk, f"vkDestroy{kind}"), device, made, None)
            return made

        slots = [vk.VkDescriptorSetLayoutBinding(i, kind, 1, stage) for i, kind in enumerate(types)]
        set_layout = create("DescriptorSetLayout", pBindings=slots)
        layout = create("PipelineLayout", pSetLayouts=[set_layout])
        sizes = [vk.VkDescriptorPoolSize(kind, len(types)) for kind in (uniform, storage)]
        pool = create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
        request = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[set_layout])
        sets = vk.vkAllocateDescriptorSets(device, request)
        mapped = []
        for binding, (words, kind) in enumerate(zip(buffers, types, strict=True)):
            usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
            buffer = create("Buffer", size=words.nbytes, usage=usage)
            size = vk.vkGetBufferMemoryRequirements(device, buffer).size
            memory = vk.vkAllocateMemory(device, vk.VkMemoryAllocateInfo(allocationSize=size), None)
            cleanup.callback(vk.vkFreeMemory, device, memory, None)
            vk.vkBindBufferMemory(device, buffer, memory, 0)
            mapped.append(np.frombuffer(vk.vkMapMemory(device, memory, 0, words.nbytes, 0), "u4"))
            mapped[-1][:] = words
            whole = [vk.VkDescriptorBufferInfo(buffer, 0, words.nbytes)]
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[0], dstBinding=binding, descriptorType=kind, pBufferInfo=whole
            )
            vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)
        values = np.array([*(constants or {}).values(), 0], np.uint32)
        entries = [vk.VkSpecializationMapEntry(n, 4 * i, 4) for i, n in enumerate(constants or {})]
        data = vk.ffi.from_buffer(values)
        given = vk.VkSpecializationInfo(
            pMapEntries=entries or None, dataSize=values.nbytes, pData=data
        )
        module = create("ShaderModule", codeSize=len(code), pCode=code)
        shader = vk.VkPipelineShaderStageCreateInfo(
            stage=stage, module=module, pName="main", pSpecializationInfo=given
        )
        wanted = vk.VkComputePipelineCreateInfo(stage=shader, layout=layout)
        pipeline = vk.vkCreateComputePipelines(device, None, 1, wanted, None)[0]
        cleanup.callback(vk.vkDestroyPipeline, device, pipeline, None)
        info = vk.VkCommandBufferAllocateInfo(
            commandPool=create("CommandPool"), commandBufferCount=1
        )
        commands = vk.vkAllocateCommandBuffers(device, info)
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        vk.vkBeginCommandBuffer(commands[0], vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands[0], point, pipeline)
        vk.vkCmdBindDescriptorSets(commands[0], point, layout, 0, 1, sets, 0, None)
        vk.vkCmdDispatch(commands[0], 1, 1, 1)
        vk.vkEndCommandBuffer(commands[0])
        queue = vk.vkGetDeviceQueue(device, 0, 0)
        vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands[0]])], None)
        vk.vkQueueWaitIdle(queue)
        return [words.copy() for words in mapped]
