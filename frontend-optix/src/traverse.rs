//! A ray's way through acceleration structures.
//!
//! In each trip of one loop a lane tests a node, then a leaf if it has come to one, and then takes the next from its stack
//! if it has none. Lanes that waited for each other to reach leaves would idle for up to half of the trips. One stack
//! serves every level of instances.

use cuvee_ir::lang::*;
use cuvee_ir::{Fault, Function, Type};

use crate::dispatch::{Context, function, trap};
use crate::hits::{kind_of, ray_flag};
use crate::node::{self, IS_LEAF, NOTHING};
use crate::shapes::curve::{self, Segment};
use crate::shapes::triangle::{self, Shear};
use crate::shapes::{Shape, sphere};
use crate::stack::{ASK_TWIN, DONE, LEAVE_INSTANCE, Stack};
use crate::structure::{ROOT, Record, Tag, header, leaf};
use crate::thread::{status, verdict};
use crate::vector::{Vector, are_finite, map_direction, map_point};
use crate::{Role, binary_node, query};

const TRACE_DEPTH_EXCEEDED: i32 = -2;

/// `OptixGeometryFlags`
mod geometry_flag {
    pub const DISABLE_ANY_HIT: u32 = 1;
    pub const DISABLE_CULLING: u32 = 1 << 2;
}

/// `OptixInstanceFlags`
mod instance_flag {
    pub const DISABLE_CULLING: u32 = 1;
    pub const FLIP_FACING: u32 = 1 << 1;
    pub const DISABLE_ANY_HIT: u32 = 1 << 2;
    pub const ENFORCE_ANY_HIT: u32 = 1 << 3;
}

struct Walk<'a> {
    context: &'a Context<'a>,
    handle: U64,
    /// The ray's greatest distance, before any hit.
    most: F32,
    /// The ray's offset among the hit groups, and its stride.
    records: [U32; 2],
    stack: Stack,
    /// Those of the ray's direction, in the current space.
    reciprocals: Var<Vector>,
    shear: Var<Shear>,
    /// The tag of the innermost instance.
    instance: Var<U32>,
    /// The ray's offset, plus those of the instances.
    first_record: Var<U32>,
    /// It has come to memory that holds no structure. A trap within the loop would cost registers.
    is_lost: Var<Bool>,
}

impl Context<'_> {
    pub fn build_traverse(&self) -> Function {
        let thread = &self.thread;
        let outgoing = &thread.outgoing;
        let payload_types = self.payload_types();
        let types = [&[Type::B64, Type::B32, Type::B32, Type::B32], &payload_types[..]].concat();
        function("optixTraverse", &types, payload_types.len(), |arguments| {
            let handle: U64 = arguments[0].read_as();
            let words: Vec<U32> = arguments[1..].iter().map(|word| word.read_as()).collect();
            if self.options.checks_trace_depth {
                let is_too_deep = thread.depth.get().ge(self.options.trace_depth);
                when(is_too_deep, || self.raise((TRACE_DEPTH_EXCEEDED as u32).into(), &[]));
            }
            outgoing.status.set(status::MISSED);
            outgoing.record_index.set(words[2]);
            outgoing.levels.set(0);
            thread.preserving(|| {
                thread.payload.set(&words[3..]);
                let direction = outgoing.direction.vector();
                // A NaN would enter every box.
                let is_sound = are_finite(&[outgoing.origin.vector(), direction].concat())
                    & !direction.iter().fold(true.into(), |all: Bool, part| all & part.eq(0.0))
                    & outgoing.least.get().le(outgoing.distance.get());
                when(handle.ne(0) & outgoing.mask.get().ne(0) & is_sound, || {
                    Walk::new(self, handle, [words[0], words[1]]).run()
                });
                thread.payload.get()
            })
        })
    }
}

impl<'a> Walk<'a> {
    fn new(context: &'a Context<'a>, handle: U64, records: [U32; 2]) -> Self {
        let thread = &context.thread;
        let current = &thread.current;
        let outgoing = &thread.outgoing;
        thread.make_outgoing_current();
        current.least.set(outgoing.least.get());
        // A ray that runs beside a box may enter it at infinity.
        current.distance.set(outgoing.distance.get().min(f32::MAX));
        current.flags.set(outgoing.flags.get());
        current.levels.set(0);
        thread.verdict.set(verdict::ACCEPTED);
        let nothing = [F32::from(0.0); 3];
        Self {
            context,
            handle,
            most: outgoing.distance.get(),
            records,
            stack: Stack::new(context.options.instance_levels + 1),
            reciprocals: Var::new(nothing),
            shear: Var::new(([Bool::from(false); 2], nothing)),
            instance: Var::new(0),
            first_record: Var::new(0),
            is_lost: Var::new(false),
        }
    }

    fn run(&self) {
        self.enter_space();
        self.go_on_from(self.start());
        when(self.is_lost.get(), || trap(Fault::Trap));
    }

    fn go_on_from(&self, first: U32) {
        let next = Var::<U32>::new(first);
        if !self.context.options.asks_twins {
            return do_while(|| {
                self.step(&next);
                next.get().ne(DONE)
            });
        }
        // A query is long, so lanes wait for each other before they make one.
        do_while(|| {
            when(next.get().eq(ASK_TWIN), || next.set(self.ask_twin()));
            while_loop(|| next.get().ne(DONE) & next.get().ne(ASK_TWIN), || self.step(&next));
            next.get().ne(DONE) & (self.context.options.instance_levels > 0)
        });
    }

    fn step(&self, next: &Var<U32>) {
        let current = &self.context.thread.current;
        when(next.get().lt(IS_LEAF), || next.update(|node| self.descend(node)));
        when(next.get().ge(IS_LEAF) & next.get().ne(NOTHING), || next.update(|leaf| self.visit(leaf)));
        when(next.get().eq(NOTHING), || next.set(self.stack.pop(current.structure.get(), current.distance.get())));
    }

    /// Where the ray goes first in the structure that it has just entered.
    fn start(&self) -> U32 {
        let Context { options, thread, .. } = self.context;
        if options.has_binary_nodes() {
            return ROOT.into();
        }
        // Other memory could lead a ray in circles, as zeros do.
        let is_structure = Record(thread.current.structure.get()).word(header::MARK).eq(header::SIGNATURE);
        self.is_lost.update(|earlier| earlier | !is_structure);
        is_structure.select(if options.asks_twins { query::first(thread) } else { ROOT.into() }, NOTHING)
    }

    fn ask_twin(&self) -> U32 {
        query::search(&self.context.thread, |record| {
            let tag = Tag(record.floats(leaf::TAG, 1)[0].to_bits());
            self.test_primitive(record, tag, record.rows(leaf::TRIANGLE), &[Shape::Triangle]);
        })
    }

    /// Takes the ray through the instances that it is now in.
    fn enter_space(&self) {
        let thread = &self.context.thread;
        let current = &thread.current;
        let ray = Var::<[Vector; 2]>::new([thread.outgoing.origin.vector(), thread.outgoing.direction.vector()]);
        current.structure.set(self.handle);
        self.instance.set(0);
        self.first_record.set(self.records[0]);
        for (level, instance) in (0u32..).zip(&current.instances.0) {
            when(current.levels.get().gt(level), || {
                let instance = Record(instance.get());
                let inverse = instance.rows(leaf::INVERSE);
                ray.update(|[origin, direction]| [map_point(inverse, origin), map_direction(inverse, direction)]);
                current.structure.set(instance.handle(leaf::CHILD));
                self.instance.set(instance.tag().0);
                self.first_record.update(|first| first + instance.word(leaf::RECORD_OFFSET));
            });
        }
        let [origin, direction] = ray.get();
        let reciprocals = node::reciprocals(direction);
        thread.object_origin.set(&origin);
        thread.object_direction.set(&direction);
        self.reciprocals.set(reciprocals);
        self.shear.set(triangle::shear(direction, reciprocals));
    }

    /// Gives the next node or leaf, or [`NOTHING`].
    fn descend(&self, offset: U32) -> U32 {
        let thread = &self.context.thread;
        let current = &thread.current;
        let ray = node::Ray {
            origin: thread.object_origin.vector(),
            reciprocals: self.reciprocals.get(),
            least: current.least.get(),
            most: current.distance.get(),
        };
        let meet = if self.context.options.has_binary_nodes() { binary_node::meet } else { node::meet };
        self.stack.take_nearest(offset, meet(Record::within(current.structure.get(), offset), &ray))
    }

    /// The same after a leaf, or the end of an instance.
    fn visit(&self, child: U32) -> U32 {
        let thread = &self.context.thread;
        let leaves = if self.context.options.instance_levels > 0 { child.eq(LEAVE_INSTANCE) } else { false.into() };
        // The header stands in for the leaf that there is not.
        let record = Record::within(thread.current.structure.get(), leaves.select(U32::from(0), child - IS_LEAF));
        let tag = Tag(record.floats(leaf::TAG, 1)[0].to_bits());
        let read_vertices = || record.rows(leaf::TRIANGLE);
        let vertices = match self.context.options.has_binary_nodes() {
            // Such a structure may end with its last leaf.
            true => if_else(tag.is(Shape::Triangle), read_vertices, || [[F32::from(0.0); 3]; 3]),
            false => read_vertices(),
        };
        let through_primitive = || {
            self.test_primitive(record, tag, vertices, &self.context.options.shapes);
            thread.verdict.get().eq(verdict::FINAL).select(U32::from(DONE), NOTHING)
        };
        if_else(leaves | tag.is(Shape::Instance), || self.change_instance(leaves, record), through_primitive)
    }

    fn change_instance(&self, leaves: Bool, instance: Record) -> U32 {
        let thread = &self.context.thread;
        let current = &thread.current;
        let most_levels = self.context.options.instance_levels;
        let levels = current.levels.get();
        let is_visible = || (instance.word(leaf::MASK) & thread.outgoing.mask.get()).ne(0);
        let enters = if_else(leaves, || false.into(), is_visible);
        when(enters & levels.ge(most_levels), || trap(Fault::StackOverflow));
        if most_levels > 0 {
            when(enters, || {
                current.instances.set_at(levels, instance.0);
                self.stack.push_mark(LEAVE_INSTANCE);
            });
            current.levels.set(levels + enters.to::<U32>() - leaves.to::<U32>());
            when(enters | leaves & !self.stack.is_done(), || self.enter_space());
        }
        enters.select(self.start(), NOTHING)
    }

    /// Rays pass through it unless it is one of `shapes`. The vertices mean something only if it is a triangle.
    fn test_primitive(&self, record: Record, tag: Tag, vertices: [Vector; 3], shapes: &[Shape]) {
        let context = self.context;
        let thread = &context.thread;
        let current = &thread.current;
        let instance = Tag(self.instance.get());
        let is_opaque = instance.has(instance_flag::DISABLE_ANY_HIT)
            | tag.has(geometry_flag::DISABLE_ANY_HIT) & !instance.has(instance_flag::ENFORCE_ANY_HIT);
        let asks =
            current.has_flag(ray_flag::ENFORCE_ANY_HIT) | !is_opaque & !current.has_flag(ray_flag::DISABLE_ANY_HIT);
        let culling = is_opaque.select(U32::from(ray_flag::CULL_DISABLED_ANY_HIT), ray_flag::CULL_ENFORCED_ANY_HIT);
        thread.asks_any_hit.set(asks.to::<U32>());
        current.leaf.set(record.0);
        current.record_index.set(self.first_record.get() + tag.record() * self.records[1]);
        when((current.flags.get() & culling).eq(0), || {
            let has = |shape| shapes.contains(&shape);
            if has(Shape::Triangle) {
                when(tag.is(Shape::Triangle), || self.test_triangle(tag, vertices));
            }
            if has(Shape::Custom) {
                when(tag.is(Shape::Custom), || context.run(Role::Intersection, context.current_hit_group()));
            }
            if has(Shape::Sphere) {
                when(tag.is(Shape::Sphere), || self.test_sphere(record));
            }
            self.test_curves(record, tag, &Vec::from_iter(Shape::CURVES.into_iter().filter(|&shape| has(shape))));
        });
    }

    fn test_triangle(&self, tag: Tag, vertices: [Vector; 3]) {
        let thread = &self.context.thread;
        let instance = Tag(self.instance.get());
        triangle::intersect(thread.object_origin.vector(), self.shear.get(), vertices, |crossing| {
            let is_front = crossing.is_front ^ instance.has(instance_flag::FLIP_FACING);
            let culling = is_front.select(U32::from(ray_flag::CULL_FRONT), ray_flag::CULL_BACK);
            let is_exempt = tag.has(geometry_flag::DISABLE_CULLING) | instance.has(instance_flag::DISABLE_CULLING);
            // Unlike other shapes, a triangle is not hit at either end of the ray.
            let is_within =
                crossing.distance.gt(thread.current.least.get()) & crossing.distance.lt(thread.current.distance.get());
            when(is_within & (is_exempt | (thread.current.flags.get() & culling).eq(0)), || {
                let kind = kind_of(Shape::Triangle, !is_front);
                self.context.report(crossing.distance, kind, &crossing.weights.map(F32::to_bits));
            });
        });
    }

    /// A hit on the outside of a hollow one carries the distance at which the ray leaves again, if it gets that far.
    fn test_sphere(&self, record: Record) {
        let thread = &self.context.thread;
        let sphere = record.points(Shape::Sphere)[0];
        sphere::intersect(thread.object_origin.vector(), thread.object_direction.vector(), sphere, |entry, exit| {
            if !self.context.options.has_hollow_spheres {
                self.context.report(entry, kind_of(Shape::Sphere, false.into()), &[]);
                return;
            }
            let is_inside = entry.lt(thread.current.least.get());
            let distance = is_inside.select(exit, entry);
            let second = (is_inside | exit.gt(self.most)).select(F32::from(0.0), exit);
            self.context.report(distance, kind_of(Shape::Sphere, is_inside), &[second.to_bits()]);
        });
    }

    /// All kinds of curve share one copy of the search.
    fn test_curves(&self, record: Record, tag: Tag, shapes: &[Shape]) {
        if shapes.is_empty() {
            return;
        }
        let thread = &self.context.thread;
        when(shapes.iter().fold(false.into(), |any, &shape| any | tag.is(shape)), || {
            let bezier = Var::<[curve::Point; 4]>::new([[F32::from(0.0); 4]; 4]);
            let kind = Var::<U32>::new(0);
            for &shape in shapes {
                when(tag.is(shape), || {
                    bezier.set(curve::as_bezier(shape, &record.points(shape)));
                    kind.set(kind_of(shape, false.into()));
                });
            }
            let segment =
                Segment { bezier: bezier.get(), is_straight: tag.is(Shape::Linear), is_capped: tag.has(Tag::CAPPED) };
            let origin = thread.object_origin.vector();
            let direction = thread.object_direction.vector();
            let [distance, parameter] = curve::intersect(origin, direction, thread.current.least.get(), &segment);
            self.context.report(distance, kind.get(), &[parameter.to_bits()]);
        });
    }
}
