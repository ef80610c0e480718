//! A model file, which is shown and applied if it opens.
#![no_main]

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(model) = riata::Model::from_json(text) else { return };
    riata_fuzz::show(&model);
    let (_folder, [path]) = riata_fuzz::written([("table", include_bytes!("../../seeds/text/clinic"))]);
    drop(riata_fuzz::apply(&model, &path, &Default::default()));
});

/// Changes one value somewhere within this one.
fn damage(value: &mut Value, random: &mut Random) {
    let goes_on = random.random_bool(0.85);
    let draw = random.random_range(0..usize::MAX);
    match value {
        Value::Object(fields) if goes_on && !fields.is_empty() => {
            let place = draw % fields.len();
            fields.values_mut().skip(place).take(1).for_each(|field| damage(field, random));
        }
        Value::Array(items) if !items.is_empty() => match (goes_on, draw % items.len()) {
            (true, place) => damage(&mut items[place], random),
            (_, place) if random.random() => items.truncate(place),
            (_, place) => items.push(items[place].clone()),
        },
        _ => {
            let odd =
                json!([0, 1, 2, 7, -1, 1e308, -1e308, 1e-320, 0.5, u64::MAX, i32::MAX, i32::MIN, null, [], "", "cox"]);
            *value = odd.as_array().and_then(|odd| odd.choose(random)).cloned().unwrap_or_default();
        }
    }
}

// Changing bytes seldom leaves JSON, so most changes are to values.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let random = &mut Random::seed_from_u64(seed.into());
    let changed = serde_json::from_slice(&bytes[..size]).ok().filter(|_| random.random_bool(0.8)).map(|mut value| {
        damage(&mut value, random);
        value.to_string()
    });
    match changed.filter(|text| text.len() <= most) {
        Some(text) => {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, most),
    }
});
