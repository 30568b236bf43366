//! The query functions. Each is declared once, in one file, and listed once, in [`ALL`].

mod absent;
mod arrays;
mod bucket;
mod census;
mod collect;
mod conditional;
mod count;
mod counter_rate;
mod create_events;
mod directives;
mod evaluate;
mod fields;
mod filters;
mod group_by;
mod mapping;
mod network;
mod new_fields;
mod numbers;
mod order;
mod parsing;
mod percentage;
mod percentile;
mod pick;
mod reflection;
mod regex;
mod sequence;
mod statistics;
mod strings;
mod tables;
mod time;
mod top;
mod transpose;

pub use self::time::format::TimeFormat;
use crate::engine::{Function, Param, Registry};

/// What the engine is given to plan a query with.
pub const REGISTRY: &Registry = &Registry {
    functions: ALL,
    lacking: absent::LACKING,
    foreign: absent::FOREIGN,
};

const ALL: &[&Function] = &[
    &sequence::ACCUMULATE,
    &arrays::rewriting::APPEND,
    &arrays::reading::CONTAINS,
    &arrays::rewriting::DEDUP,
    &arrays::rewriting::DROP,
    &arrays::lambda::EVAL,
    &arrays::lambda::EXISTS,
    &arrays::lambda::FILTER,
    &arrays::reading::LENGTH,
    &arrays::reduce::REDUCE_ALL,
    &arrays::reading::REGEX,
    &arrays::rewriting::RENAME,
    &arrays::rewriting::SORT,
    &statistics::AVG,
    &strings::encoding::BASE64_DECODE,
    &strings::encoding::BASE64_ENCODE,
    &numbers::integers::EXTRACT_FLAGS,
    &bucket::BUCKET,
    &network::CIDR,
    &conditional::COALESCE,
    &collect::COLLECT,
    &strings::basic::CONCAT,
    &arrays::reading::CONCAT_ARRAY,
    &count::COUNT,
    &counter_rate::COUNTER_AS_RATE,
    &create_events::CREATE_EVENTS,
    &strings::digest::MD5,
    &strings::digest::SHA1,
    &strings::digest::SHA256,
    &conditional::DEFAULT,
    &tables::lookup::DEFINE_TABLE,
    &fields::DROP,
    &filters::sample::DROP_EVENT,
    &time::durations::DURATION,
    &time::clock::END,
    &evaluate::EVAL,
    &reflection::EVENT_SIZE,
    &directives::EXPLAIN,
    &census::FIELDSET,
    &census::FIELDSTATS,
    &time::parse::FIND_TIMESTAMP,
    &strings::format::FORMAT,
    &time::durations::FORMAT_DURATION,
    &time::letters::FORMAT_TIME,
    &reflection::GET_FIELD,
    &group_by::GROUP_BY,
    &strings::digest::HASH,
    &order::HEAD,
    &conditional::IF,
    &filters::patterns::IN,
    &tables::join::JOIN,
    &parsing::json_output::PRETTY_PRINT,
    &parsing::key_value::KV_PARSE,
    &strings::basic::LENGTH,
    &strings::basic::LOWER,
    &strings::basic::LOWERCASE,
    &tables::lookup::MATCH,
    &numbers::math::ABS,
    &numbers::math::CEIL,
    &numbers::math::EXP,
    &numbers::math::FLOOR,
    &numbers::math::LOG,
    &numbers::math::LOG10,
    &numbers::math::LOG2,
    &numbers::math::MOD,
    &numbers::math::POW,
    &numbers::math::SQRT,
    &statistics::MAX,
    &statistics::MIN,
    &sequence::NEIGHBOR,
    &time::clock::NOW,
    &arrays::lambda::OBJECT_EVAL,
    &arrays::lambda::OBJECT_EXISTS,
    &parsing::columns::PARSE_CSV,
    &parsing::columns::PARSE_FIXED_WIDTH,
    &strings::encoding::PARSE_HEX_STRING,
    &numbers::integers::PARSE_INT,
    &parsing::json::PARSE_JSON,
    &time::parse::PARSE_TIMESTAMP,
    &parsing::url::PARSE_URI,
    &parsing::url::PARSE_URL,
    &parsing::xml::PARSE_XML,
    &sequence::PARTITION,
    &percentage::PERCENTAGE,
    &percentile::PERCENTILE,
    &statistics::RANGE,
    &tables::lookup::READ_FILE,
    &regex::REGEX,
    &fields::RENAME,
    &strings::pieces::REPLACE,
    &numbers::math::ROUND,
    &filters::sample::SAMPLE,
    &fields::SELECT,
    &pick::SELECT_FROM_MAX,
    &pick::SELECT_FROM_MIN,
    &pick::SELECT_LAST,
    &tables::self_join::SELF_JOIN,
    &tables::self_join::SELF_JOIN_FILTER,
    &sequence::SERIES,
    &sequence::SESSION,
    &reflection::SET_FIELD,
    &directives::SET_TIME_INTERVAL,
    &strings::digest::SHANNON_ENTROPY,
    &sequence::SLIDING_TIME_WINDOW,
    &sequence::SLIDING_WINDOW,
    &order::SORT,
    &arrays::split::SPLIT,
    &strings::pieces::SPLIT_STRING,
    &time::clock::START,
    &group_by::STATS,
    &statistics::STD_DEV,
    &strings::pieces::STRIP_ANSI_CODES,
    &network::SUBNET,
    &statistics::SUM,
    &order::TABLE,
    &order::TAIL,
    &evaluate::TEST,
    &strings::text::CONTAINS,
    &strings::text::ENDS_WITH,
    &strings::text::LENGTH,
    &strings::text::POSITION_OF,
    &strings::text::STARTS_WITH,
    &strings::text::SUBSTRING,
    &time::parts::DAY_OF_MONTH,
    &time::parts::DAY_OF_WEEK,
    &time::parts::DAY_OF_WEEK_NAME,
    &time::parts::DAY_OF_YEAR,
    &time::parts::HOUR,
    &time::parts::MILLISECOND,
    &time::parts::MINUTE,
    &time::parts::MONTH,
    &time::parts::MONTH_NAME,
    &time::parts::SECOND,
    &time::parts::WEEK_OF_YEAR,
    &time::parts::YEAR,
    &bucket::TIME_CHART,
    &strings::digest::TOKEN_HASH,
    &top::TOP,
    &transpose::TRANSPOSE,
    &numbers::convert::CONVERT,
    &strings::basic::UPPER,
    &strings::encoding::URL_DECODE,
    &strings::encoding::URL_ENCODE,
    &filters::patterns::WILDCARD,
    &bucket::WINDOW,
    &parsing::json_output::WRITE_JSON,
];
