//! The look that all plots share. A plot is a list of marks, which this draws.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use crate::layout::{printable, text_width};

/// The backend takes whole coordinates, so it draws this many times larger than the plot is shown.
const SCALE: f64 = 4.0;

const WIDTH: f64 = 460.0;
const FONT_SIZE: f64 = 13.0;

/// A character's usual width.
const CHARACTER: f64 = 0.56 * FONT_SIZE;

/// Room for a name of the greatest length in capitals.
const WIDEST_MARGIN: f64 = 230.0;

/// Names are cut to this many characters.
const LONGEST_NAME: usize = 20;

pub(super) const INK: RGBColor = RGBColor(0x33, 0x3c, 0x46);
pub(super) const GREY: RGBColor = RGBColor(0x9a, 0xa4, 0xae);
pub(super) const BLUE: RGBColor = PALETTE[0];
pub(super) const ORANGE: RGBColor = PALETTE[1];

/// Colours that stay apart for most colour-blind readers, and are dark enough for text.
pub(super) const PALETTE: [RGBColor; 8] = [
    RGBColor(0x00, 0x6b, 0xa6),
    RGBColor(0xc8, 0x55, 0x00),
    RGBColor(0x00, 0x85, 0x60),
    RGBColor(0xb0, 0x4f, 0x8a),
    RGBColor(0x5b, 0x4b, 0xb7),
    RGBColor(0x9a, 0x72, 0x00),
    RGBColor(0x2a, 0x93, 0xb8),
    RGBColor(0x6b, 0x44, 0x33),
];

pub(super) type Point = (f64, f64);

/// Widths and radii are in the pixels shown.
pub(super) enum Mark {
    Line(Vec<Point>, RGBAColor, f64),
    Dashed(Vec<Point>),
    Area(Vec<Point>, RGBAColor),
    Dot(Point, RGBAColor, f64),
    /// A dashed upright line with a name above it, to its left or its right.
    Rule {
        x: f64,
        name: String,
        is_left: bool,
    },
    /// A name in the right margin, as near this height as the others allow.
    Name(f64, String, RGBColor),
    /// What some colours stand for, in the right margin.
    Key(Vec<(String, RGBColor)>),
}

pub(crate) struct Chart {
    /// For readers who cannot see it.
    pub title: String,
    pub(super) x: Axis,
    pub(super) y: Axis,
    pub height: f64,
    pub(super) marks: Vec<Mark>,
}

/// A user's text, without the characters that XML forbids.
fn legible(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "")
}

/// A user's text, short enough for a label. Its end is kept, as that is often where names differ.
pub(super) fn shortened(name: &str) -> String {
    let characters: Vec<char> = legible(name).chars().collect();
    match characters.len() {
        ..=LONGEST_NAME => characters.iter().collect(),
        length => characters[..LONGEST_NAME - 8].iter().chain(&['\u{2026}']).chain(&characters[length - 7..]).collect(),
    }
}

/// The same for names that stand side by side. Those that would become equal show where they first differ.
pub(super) fn shortened_apart(names: &[&str]) -> Vec<String> {
    let apart = |name: &&str| {
        let alike = names.iter().filter(|other| other != &name && shortened(other) == shortened(name));
        let shared = alike.map(|other| other.chars().zip(name.chars()).take_while(|(a, b)| a == b).count()).max();
        let from_difference = |shared: usize| {
            String::from_iter(legible(name).chars().skip(shared.saturating_sub(8)).take(LONGEST_NAME - 2))
        };
        shared.map_or_else(|| shortened(name), |shared| format!("\u{2026}{}\u{2026}", from_difference(shared)))
    };
    names.iter().map(apart).collect()
}

fn pixels(shown: f64) -> i32 {
    (shown * SCALE).round() as i32
}

fn text(colour: RGBColor, anchor: HPos) -> TextStyle<'static> {
    // The backend divides sizes by 1.24.
    let font = ("system-ui, Helvetica, Arial, sans-serif", 1.24 * FONT_SIZE * SCALE).into_font();
    font.color(&colour).pos(Pos::new(anchor, VPos::Center))
}

/// Moves rising positions apart until they are a gap from each other, and none is past `end`.
fn spread(positions: &mut [i32], gap: i32, end: i32) {
    (1..positions.len()).for_each(|index| positions[index] = positions[index].max(positions[index - 1] + gap));
    let mut limit = end;
    for position in positions.iter_mut().rev() {
        *position = limit.min(*position);
        limit = *position - gap;
    }
}

/// One image of charts, one above the other.
pub(super) fn stacked(charts: &[Chart]) -> String {
    if let [only] = charts {
        return only.svg();
    }
    let mut inner = String::new();
    let mut height = 0.0;
    for chart in charts {
        inner += &format!(r#"<g transform="translate(0 {height})">{}</g>"#, chart.svg());
        height += chart.height;
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">{inner}</svg>"#
    )
}

impl Chart {
    pub(super) fn new(title: &str, x: Axis, y: Axis, marks: Vec<Mark>) -> Self {
        Self { title: title.to_owned(), x, y, height: 320.0, marks }
    }

    pub fn svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&mut svg).expect("drawing into a string cannot fail");
        let height = self.height;
        let title = maud::html! { title { (legible(&self.title)) } }.into_string();
        let inner = svg.split_once('>').map_or("", |(_, inner)| inner);
        let [width, tall] = [WIDTH, height].map(pixels);
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" height="{height}" viewBox="0 0 {width} {tall}">{title}{inner}"#
        )
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn std::error::Error>> {
        let canvas =
            SVGBackend::with_string(svg, (pixels(WIDTH) as u32, pixels(self.height) as u32)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let mut names: Vec<_> = (self.marks.iter())
            .filter_map(|mark| if let Mark::Name(y, name, colour) = mark { Some((*y, name, *colour)) } else { None })
            .collect();
        let keys = self.marks.iter().flat_map(|mark| if let Mark::Key(entries) = mark { &entries[..] } else { &[] });
        let in_margin = names.iter().map(|(_, name, _)| *name).chain(keys.map(|(name, _)| name));
        let longest = in_margin.map(|name| text_width(name)).reduce(f64::max);
        let titled = if self.y.title.is_empty() { 8.0 } else { 22.0 };
        let has_rules = self.marks.iter().any(|mark| matches!(mark, Mark::Rule { .. }));
        let right = longest.map_or(22.0, |longest| (30.0 + CHARACTER * longest).min(WIDEST_MARGIN));
        let left = (titled + 12.0 + CHARACTER * self.y.longest_label()).min(WIDEST_MARGIN);
        let mut chart = ChartBuilder::on(&canvas)
            .margin_top(pixels(if has_rules { 22.0 } else { 10.0 }))
            .margin_right(pixels(right))
            .margin_bottom(pixels(6.0))
            .margin_left(pixels(2.0))
            .x_label_area_size(pixels(42.0))
            .y_label_area_size(pixels(left))
            .build_cartesian_2d(self.x.thinned((WIDTH - left - right) / CHARACTER), self.y.clone())?;
        let font = text(INK, HPos::Center);
        (chart
            .configure_mesh()
            .x_desc(&self.x.title)
            .y_desc(&self.y.title)
            .label_style(font.clone())
            .axis_desc_style(font))
        .bold_line_style(RGBColor(0xe9, 0xec, 0xef).stroke_width(pixels(1.0) as u32))
        .axis_style(GREY.stroke_width(pixels(1.0) as u32))
        .set_all_tick_mark_size(pixels(3.0))
        .draw()?;
        let (across, down) = chart.plotting_area().get_pixel_range();
        let place = |&point: &Point| chart.backend_coord(&point);
        let path = |points: &[Point]| points.iter().map(place).collect::<Vec<_>>();
        let dashed = |points| {
            plotters::element::DashedPathElement::new(
                points,
                pixels(4.0),
                pixels(3.0),
                INK.mix(0.7).stroke_width(pixels(1.0) as u32),
            )
        };
        for mark in &self.marks {
            match mark {
                Mark::Line(points, colour, width) => {
                    canvas.draw(&PathElement::new(path(points), colour.stroke_width(pixels(*width) as u32)))?
                }
                Mark::Dashed(points) => canvas.draw(&dashed(path(points)))?,
                Mark::Area(points, colour) => canvas.draw(&Polygon::new(path(points), colour.filled()))?,
                Mark::Dot(point, colour, radius) => {
                    canvas.draw(&Circle::new(place(point), pixels(*radius), colour.filled()))?
                }
                Mark::Rule { x, name, is_left } => {
                    let x = place(&(*x, self.y.ends().0)).0;
                    let top = down.start - pixels(11.0);
                    canvas.draw(&dashed(vec![(x, down.end), (x, top - pixels(6.0))]))?;
                    let (at, anchor) =
                        if *is_left { (x - pixels(4.0), HPos::Right) } else { (x + pixels(4.0), HPos::Left) };
                    let reach = pixels(CHARACTER * name.len() as f64);
                    let at = if *is_left { at.max(reach) } else { at.min(pixels(WIDTH) - reach) };
                    canvas.draw_text(name, &text(INK, anchor), (at, top))?;
                }
                Mark::Key(entries) => {
                    for (line, (name, colour)) in (0..).zip(entries) {
                        let height = down.start + pixels(8.0) + line * pixels(FONT_SIZE + 5.0);
                        canvas.draw(&Circle::new((across.end + pixels(11.0), height), pixels(5.0), colour.filled()))?;
                        canvas.draw_text(name, &text(INK, HPos::Left), (across.end + pixels(20.0), height))?;
                    }
                }
                Mark::Name(..) => {}
            }
        }
        names.sort_by(|a, b| b.0.total_cmp(&a.0));
        let anchors: Vec<i32> = names.iter().map(|(y, ..)| place(&(self.x.ends().1, *y)).1).collect();
        let mut heights = anchors.clone();
        spread(&mut heights, pixels(FONT_SIZE + 2.0), down.end);
        for (((_, name, colour), anchor), height) in names.into_iter().zip(anchors).zip(heights) {
            let leader = vec![(across.end + pixels(2.0), anchor), (across.end + pixels(11.0), height)];
            canvas.draw(&PathElement::new(leader, colour.mix(0.6).stroke_width(pixels(0.75) as u32)))?;
            canvas.draw_text(name, &text(colour, HPos::Left), (across.end + pixels(14.0), height))?;
        }
        Ok(canvas.present()?)
    }
}
