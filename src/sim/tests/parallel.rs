//! Determinism across thread counts, in worlds large enough to run every parallel stage.

use super::*;
use crate::shapes::ShapeSpec;

fn assert_same_bits_and_no_allocation_on_any_thread_count(scenario: &Scenario, steps: u32) {
    let hashes = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut simulation = pool.install(|| Simulation::unsettled(scenario, 1000.0).unwrap());
        let mut run = || pool.install(|| (0..steps / 2).for_each(|_| simulation.step(&COAST).unwrap()));
        let total_allocations = || pool.broadcast(|_| allocations_so_far()).into_iter().sum::<u64>();
        run();
        let before = total_allocations();
        run();
        assert_eq!(total_allocations() - before, 0, "on {threads} threads");
        simulation.state_hash()
    });
    assert_eq!(hashes, [hashes[0]; 3]);
}

#[test]
fn one_large_island_gives_the_same_bits_on_any_thread_count() {
    let mut scenario = Scenario::new("flat").unwrap();
    for index in 0..2 * 24 * 24 {
        let (mut brick, layer) = (
            BodySpec::new(&format!("brick{index}"), ShapeSpec::cuboid([0.9, 0.9, 0.5]), 10.0),
            f64::from(index / (24 * 24)),
        );
        brick.position = [
            f64::from(index % 24) + layer / 2.0,
            f64::from(index / 24 % 24) + layer / 2.0,
            0.25 + layer / 2.0,
        ];
        brick.velocity[0] = 0.1 * f64::from(index % 7) * layer;
        scenario.scene.bodies.push(brick);
    }
    assert_same_bits_and_no_allocation_on_any_thread_count(&scenario, 60);
}

#[test]
fn a_fleet_gives_the_same_bits_on_any_thread_count() {
    let mut scenario = Scenario::new("flat").unwrap();
    for (index, vehicle) in (0..).zip(["m113", "sedan", "mbt", "truck-8x8", "m113"]) {
        let spec = OtherVehicleSpec::new(&format!("vehicle{index}"), vehicle, [0.0, 6.0 * f64::from(index)]);
        scenario.add_vehicle(OtherVehicleSpec { inputs: Some("steady".into()), ..spec }).unwrap();
    }
    assert_same_bits_and_no_allocation_on_any_thread_count(&scenario, 600);
}
