//! Runs any plan on wgpu. An engine would cache each pipeline under the address of its pass.

use crate::ops;
use wgpu::{BufferBindingType, BufferUsages};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Gpu {
    pub limits: ops::Device,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Gpu {
    pub async fn new() -> Result<Self> {
        let instance = wgpu::Instance::default();
        let adapter = instance.request_adapter(&Default::default()).await?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: ops::Device::wgpu_features(&adapter),
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&descriptor).await?;
        Ok(Self {
            limits: ops::Device::from_wgpu(&adapter, &device),
            device,
            queue,
        })
    }

    pub fn run(
        &self,
        plan: &ops::InlinePlan,
        inputs: &[(&str, &[f32])],
        output: &str,
    ) -> Result<Vec<f32>> {
        let index = |name| plan.find_buffer(name).ok_or("no such tensor");
        let mut buffers: Vec<wgpu::Buffer> = Vec::new();
        let usage = BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::COPY_SRC;
        for each in plan.buffers() {
            buffers.push(match each.alias {
                Some(input) => buffers[index(input)?].clone(),
                None => self.allocate(each.size, usage),
            });
        }
        for (name, data) in inputs {
            let bytes = bytemuck::cast_slice(data);
            self.queue.write_buffer(&buffers[index(name)?], 0, bytes);
        }

        let mut commands = self.device.create_command_encoder(&Default::default());
        let mut pass = commands.begin_compute_pass(&Default::default());
        for launch in plan.launches() {
            self.record(&mut pass, launch, &buffers);
        }
        drop(pass);
        let source = &buffers[index(output)?];
        let result = self.allocate(source.size(), BufferUsages::MAP_READ);
        commands.copy_buffer_to_buffer(source, 0, &result, 0, source.size());
        self.queue.submit([commands.finish()]);

        result.map_async(wgpu::MapMode::Read, .., |mapped| {
            mapped.expect("mapping failed")
        });
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(bytemuck::cast_slice(&result.get_mapped_range(..)?).to_vec())
    }

    fn allocate(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage: usage | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    fn record(
        &self,
        into: &mut wgpu::ComputePass,
        launch: &ops::InlineLaunch,
        buffers: &[wgpu::Buffer],
    ) {
        let (device, pass) = (&self.device, launch.pass);
        let mut slots = Vec::new();
        for each in pass.bindings {
            let read_only = each.access == ops::Access::Read;
            let buffer = &buffers[each.buffer.expect("a plan binds only its own buffers")];
            let ty = BufferBindingType::Storage { read_only };
            slots.push((each.set, each.binding, ty, buffer.clone()));
        }
        if let Some(params) = pass.params {
            let size = u64::from(params.size).next_multiple_of(16);
            let uniform = self.allocate(size, BufferUsages::UNIFORM);
            self.queue.write_buffer(&uniform, 0, launch.params());
            slots.push((
                params.set,
                params.binding,
                BufferBindingType::Uniform,
                uniform,
            ));
        }

        // The layout is explicit, since an automatic one drops the bindings that a shader ignores.
        let mut layouts = Vec::new();
        for set in 0..=slots.iter().map(|slot| slot.0).max().unwrap_or(0) {
            let (mut kinds, mut entries) = (Vec::new(), Vec::new());
            for &(_, binding, ty, ref buffer) in slots.iter().filter(|slot| slot.0 == set) {
                kinds.push(wgpu::BindGroupLayoutEntry {
                    binding,
                    visibility: wgpu::ShaderStages::COMPUTE,
                    ty: wgpu::BindingType::Buffer {
                        ty,
                        has_dynamic_offset: false,
                        min_binding_size: None,
                    },
                    count: None,
                });
                let resource = buffer.as_entire_binding();
                entries.push(wgpu::BindGroupEntry { binding, resource });
            }
            let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &kinds,
            });
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &layout,
                entries: &entries,
            });
            into.set_bind_group(set, &group, &[]);
            layouts.push(layout);
        }
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &layouts.iter().map(Some).collect::<Vec<_>>(),
            ..Default::default()
        });
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(pass.source),
            source: wgpu::ShaderSource::Wgsl(pass.code.into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(pass.source),
            layout: Some(&layout),
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: pass.constants,
                ..Default::default()
            },
            cache: None,
        });
        into.set_pipeline(&pipeline);
        let [x, y, z] = launch.grid;
        match launch.indirect {
            Some(grid) => into.dispatch_workgroups_indirect(&buffers[grid], 0),
            None => into.dispatch_workgroups(x, y, z),
        }
    }
}
