//! A network's layers, in the order in which they run.

use anyhow::Result;
use fearless_simd::Level;
use tract_onnx::pb::ModelProto;

use super::import::import;
use super::layer::Step;
use super::map::FeatureMap;

pub struct FusedNetwork {
    steps: Vec<Step>,
    outputs: Vec<usize>,
    level: Level,
}

impl FusedNetwork {
    pub fn of(model: &ModelProto) -> Result<Self> {
        let (steps, outputs) = import(model)?;
        Ok(Self {
            steps,
            outputs,
            level: Level::new(),
        })
    }

    /// `picture` has three channels, and any size that the network's strides divide.
    pub fn run(&self, picture: FeatureMap) -> Vec<FeatureMap> {
        let mut maps = vec![Some(picture)];
        for (done, step) in self.steps.iter().enumerate() {
            let inputs = step.inputs.iter().flat_map(|&input| &maps[input]);
            let output = step.layer.run(self.level, &Vec::from_iter(inputs));
            maps.push(Some(output));
            for &input in &step.inputs {
                if !self.is_needed_after(done, input) {
                    maps[input] = None;
                }
            }
        }
        let outputs = self.outputs.iter();
        outputs.flat_map(|&output| maps[output].take()).collect()
    }

    fn is_needed_after(&self, step: usize, map: usize) -> bool {
        let mut later = self.steps[step + 1..].iter();
        later.any(|step| step.inputs.contains(&map)) || self.outputs.contains(&map)
    }
}
